# shellcheck shell=bash
# Where each file goes under a prefix. The installer and the release packages share this.

# Lines of "DESTINATION SOURCE", from the rule that runs this.
manifest=$(<"${FILCH_MANIFEST:?}")

source_of() { sed -n "s|^$1 ||p" <<<"$manifest"; }

version=$(sed -nE 's/^#define FILCH_VERSION_(MAJOR|MINOR|PATCH) //p' \
  "$(source_of include/filch/version.h)" | paste -sd.)

# fill_in TEMPLATE PREFIX
fill_in() {
  local text rpath="-Wl,-rpath,\${libdir}"
  # Elsewhere the loader may not search, or may have a stale cache.
  [[ $2 != /usr ]] || rpath=
  text=$(<"$1")
  text=${text//@VERSION@/"$version"}
  text=${text//@RPATH@/"$rpath"}
  echo "${text//@PREFIX@/"${2// /\\ }"}"
}

# lay_out ROOT PREFIX: writes the files under ROOT, telling pkg-config that they are in PREFIX.
lay_out() {
  local destination source path
  umask 022
  while read -r destination source; do
    path=$1/$destination
    case $destination in
      *.in) fill_in "$source" "$2" | install -D -m 644 /dev/stdin "${path%.in}" ;;
      bin/* | libexec/*) install -D -m 755 "$source" "$path" ;;
      lib/libfilch.so.*)
        install -D -m 755 "$source" "$1/lib/libfilch.so.$version"
        ln -sfn "libfilch.so.$version" "$path"
        ln -sfn "${destination#lib/}" "$1/lib/libfilch.so"
        ;;
      *) install -D -m 644 "$source" "$path" ;;
    esac
  done <<<"$manifest"
}
