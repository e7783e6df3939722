#!/usr/bin/env bash
# Builds filch in a fresh copy of the tree, deletes the copy, and tries every way of installing.
# It installs and removes the .deb, so only `tools/test --all` runs it.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
samples=$root/tests/install
# shellcheck source=tools/packages.sh
source "$root/tools/packages.sh"
# shellcheck source=tests/install/cases.sh
source "$samples/cases.sh"

require_packages bazel-bootstrap g++ clang cmake make git pkgconf dpkg-dev jq liburcu-dev \
  libcriterion-dev libjansson-dev libpopt-dev nettle-dev

work=$(mktemp -d)
trap 'chmod -R u+w "$work" && rm -rf "$work"' EXIT
prefix=$work/prefix
as_root=()
((EUID == 0)) || as_root=(sudo)

# Without a server, and with all its output under ./bazel-output, which goes when the test ends.
in_batch() {
  "$1" --batch --host_jvm_args=-XX:TieredStopAtLevel=1 --output_base="$PWD/../bazel-output" "$2" \
    --noshow_progress --curses=no "${@:3}" </dev/null
}
bazel_4() { in_batch /usr/bin/bazel "$@"; }
bazel_7() {
  JAVA_HOME=$bazel_7_prefix/lib/jvm in_batch "$bazel_7_prefix/bin/bazel" "$@"
}

# The working tree, committed or not, as a repository of its own.
make_repository() {
  git init --quiet --initial-branch=main "$work/filch.git"
  git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar --create --directory="$root" --null --files-from=- --ignore-failed-read |
    tar --extract --directory="$work/filch.git"
  git -C "$work/filch.git" add --all
  git -C "$work/filch.git" -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false \
    commit --quiet --message=Snapshot
}

enter_fresh_clone() {
  git clone --quiet "$work/filch.git" checkout
  cd checkout
}

build_and_delete_the_checkout() (
  mkdir "$work/build" && cd "$work/build"
  enter_fresh_clone
  bazel_4 build //:tarball //:deb
  cp bazel-bin/tarball/filch-*.tar.gz "$work/filch.tar.gz"
  cp bazel-bin/deb/filch_*.deb "$work/filch.deb"
  bazel_4 run //:install -- "$prefix"
  DESTDIR=$work/stage bazel_4 run //:install_library -- "$work/final"
  chmod -R u+w "$work/build" && rm -rf "$work/build"
)

# check_cmake PREFIX
check_cmake() {
  cmake -S "$samples" -B built -DCMAKE_PREFIX_PATH="$1"
  cmake --build built
  expect_equal "$fib_answer" "$(built/app)"
  expect_equal "$fib_answer" "$(built/app_static)"
  expect_equal "" "$(ldd built/app_static | grep libfilch)"
}

# check_library PREFIX
check_library() {
  build "$samples/fib.c"
  expect_equal "$fib_answer" "$(./app)"
  expect_equal "$(realpath "$1/lib/libfilch.so")" \
    "$(realpath "$(ldd app | sed -nE 's/.*libfilch.so.0 => (.*) \(.*/\1/p')")"
  check_cmake "$1"
}

# check_bench PROGRAM
check_bench() {
  "$1" fib --size 20 --samples 1 --cap 60 --threads 2 --json |
    jq --exit-status '[.workloads[].results[].state] == ["ok", "ok"]'
  "$1" latency --burst 4 --cpu 100us --pool 'core=2' | grep -F core=2
}

test_installation_outlives_the_checkout() {
  PKG_CONFIG_PATH=$prefix/lib/pkgconfig check_library "$prefix"
  ln -s "$prefix/bin/filch-bench" linked
  check_bench ./linked
  ./linked --peers 2>complaint && false
  grep -F 'needs tools/bench' complaint
}

test_staged_library_works_once_it_is_in_place() {
  mv "$work/stage$work/final" "$work/final"
  expect_equal "include lib share" "$(cd "$work/final" && echo *)"
  PKG_CONFIG_PATH=$work/final/lib/pkgconfig check_library "$work/final"
}

test_tarball_works_wherever_it_is_unpacked() {
  mkdir "my libraries"
  tar --extract --file="$work/filch.tar.gz" --directory="my libraries"
  local unpacked=("$PWD/my libraries"/filch-*)
  PKG_CONFIG_PATH=${unpacked[0]}/lib/pkgconfig check_library "${unpacked[0]}"
  check_bench "${unpacked[0]}/bin/filch-bench"
}

test_deb_installs_runs_and_leaves_nothing() {
  trap '"${as_root[@]}" dpkg --purge filch' EXIT
  "${as_root[@]}" dpkg --install "$work/filch.deb"
  expect_equal "" "$(dpkg --verify filch)"
  check_library /usr
  expect_equal "" "$(readelf --dynamic app | grep -E 'R(UN)?PATH')"
  check_bench filch-bench
  "${as_root[@]}" dpkg --purge filch
  expect_equal "" "$(compgen -G '/usr/*/*filch*')"
}

test_cmake_refuses_a_version_that_it_cannot_serve() {
  local version wanted configure=(cmake -S "$samples" -B built -DCMAKE_PREFIX_PATH="$prefix")
  version=$(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --modversion filch)
  for wanted in "${version%.*}" "$version;EXACT" "0...$version"; do
    "${configure[@]}" -DWANTED="$wanted"
  done
  for wanted in 999 "$version.1" "0...<$version"; do
    "${configure[@]}" -DWANTED="$wanted" 2>complaint && false
    grep -F "version: $version" complaint
  done
}

compilers=("gcc -std=c11" "clang -std=c11" "g++ -std=c++17 -x c++" "clang++ -std=c++17 -x c++")

test_each_header_and_initialiser_is_clean() {
  local header compile
  for header in "$prefix"/include/filch/*.h; do
    printf '#include <filch/%s>\nextern int not_empty;\n' "${header##*/}" >"${header##*/}.c"
  done
  # FILCH_POOL_CONFIG_INIT is for a filch_pool_config, and so on.
  sed -nE 's/^#define (FILCH_\w+)_INIT .*/\L\1 a_\1\E = \1_INIT;/p' "$prefix"/include/filch/*.h |
    sort -u >>filch.h.c
  grep -F 'a_filch_pool_config =' filch.h.c
  for compile in "${compilers[@]}"; do
    $compile -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$prefix/include" ./*.c
  done
}

test_every_form_of_task_is_clean_in_shared_and_static_programs() {
  export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
  local compile
  for compile in "${compilers[@]}"; do
    build "$samples/macros.c"
    ./app
    compile="$compile -DNDEBUG" build "$samples/macros.c" --static
    ./app
    expect_equal "" "$(readelf --dynamic app | grep NEEDED)"
  done
}

test_leaving_a_task_without_returning_ends_the_program() {
  export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
  ulimit -c 0
  local variant compiler linkage way place status
  for variant in g++ "clang++ --static"; do
    read -r compiler linkage <<<"$variant"
    compile="$compiler -std=c++17" build "$samples/escape.cc" ${linkage:+"$linkage"}
    for way in throw jump; do
      ./app "$way" inside
      for place in task child join loop sort group caller-runs; do
        status=0
        ./app "$way" "$place" 2>complaint || status=$?
        expect_equal ABRT "$(kill -l "$status")"
        [[ $way == jump ]] || grep -F 'left the task' complaint
      done
    done
  done
}

# check_consumer BAZEL OPTION...: with the WORKSPACE and BUILD files that the manual shows.
check_consumer() {
  mkdir consumer && cd consumer
  cp "$samples/fib.c" app.c
  local name
  for name in WORKSPACE BUILD; do
    sed -n "/^# $name\$/,/^\`\`\`/{/^\`\`\`/!p}" "$root/docs/installing.md" >"$name"
  done
  sed -i "s|file:///path/to/filch|file://$work/filch.git|" WORKSPACE
  expect_equal "$fib_answer" "$("$1" run "${@:2}" //:app)"
}

test_bazel_4_workspace_uses_it_from_git() { check_consumer bazel_4; }

test_bazel_7_workspace_uses_it_from_git() { check_consumer bazel_7 --noenable_bzlmod; }

# The other stages run every test, so this takes a few of each kind and only analyses the rest.
test_bazel_7_builds_installs_and_tests() {
  enter_fresh_clone
  bazel_7 build --config=bazel7 --nobuild //... //:deb
  bazel_7 test --config=bazel7 --config=werror --compilation_mode=opt //tests/install/... \
    //tests/unit/{runtime/fork:join,executor/core:task,include:task_cxx,include:task_oversized}_test
}

# leave_out PREFIX REASON
leave_out() {
  local name
  for name in $(compgen -A function "$1"); do
    echo "SKIPPED $name: $2"
    unset -f "$name"
  done
}

bazel_7_prefix=${FILCH_BAZEL_7_PREFIX:-$work/bazel-7}
if [[ ! ${FILCH_BAZEL_7_PREFIX:-} ]]; then
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$bazel_7_prefix" --channel conda-forge bazel=7.7.1
  else
    leave_out test_bazel_7 "install micromamba, or set FILCH_BAZEL_7_PREFIX to a conda environment"
  fi
fi
if [[ -e /usr/include/filch ]]; then leave_out test_deb "it would replace the filch in /usr"; fi

make_repository
build_and_delete_the_checkout
run_cases "$work" "${XML_OUTPUT_FILE:-/dev/null}"
