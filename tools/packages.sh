# shellcheck shell=bash
# Sourced by the entry scripts, which name the Debian packages they need.

# The system libraries that the targets in //... compile against.
# shellcheck disable=SC2034
LIBRARY_PACKAGES=(liburcu-dev libcriterion-dev libjansson-dev libpopt-dev nettle-dev libseccomp-dev
  libmicrohttpd-dev libuv1-dev relacy-dev)

# require_packages PACKAGE...: installs those that are missing, or exits saying why it cannot.
# On a system without apt it only lists them, as they may be there under other names.
# Everything goes to stderr, leaving stdout to the caller.
require_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian. Install your system's equivalents of: $*"
    return
  fi

  local package missing=()
  for package in "$@"; do
    if ! dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
      grep -qx installed; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing missing Debian packages: ${missing[*]}"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Dpkg::Use-Pty=0)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  # One unreachable source fails the update, though the others may well have the packages.
  "${apt[@]}" update || true
  if ! "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null; then
    echo "Could not install them. As root, run: apt-get install ${missing[*]}"
    exit 1
  fi
} >&2

# unpack_packages ARCHITECTURE FOLDER PACKAGE...: unpacks another architecture's packages there.
# Installing them instead could upgrade the host's libc to match theirs.
unpack_packages() (
  mkdir -p "$2/apt/lists/partial"
  cd "$2/apt" || exit
  local package apt=(apt-get -qq -o APT::Architecture="$1" -o APT::Architectures::="$1"
    -o Dir::State::Lists="$PWD/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$PWD"
    -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update || true
  "${apt[@]}" download "${@:3}" || exit
  for package in *.deb; do dpkg --extract "$package" .. || exit; done
)
