#!/usr/bin/env bash
# Installs filch and uses it as a user would. Each test_ function runs in an empty directory.
set -euo pipefail

runfiles=$PWD
fib_source=$runfiles/tests/install/fib.c
fib_answer=832040
# Nothing but the flags from pkg-config may lead the loader to the library.
unset LD_LIBRARY_PATH

# Runs the installer the way `bazel run` does.
run_installer() { env -C "$runfiles" BUILD_WORKING_DIRECTORY="$PWD" ./install.sh "$@"; }

use_prefix() {
  run_installer "$1"
  export PKG_CONFIG_PATH=$1/lib/pkgconfig
}

# build SOURCE [--static]: makes ./app.
build() {
  eval "cc -O2 -Wall -Wextra -Werror -o app \"\$1\" ${2:-} $(pkg-config "${@:2}" --cflags --libs filch)"
}

expect_equal() { diff <(echo "$1") <(echo "$2"); }

# expect_refusal MESSAGE ARGUMENT...
expect_refusal() {
  local output status=0
  output=$(run_installer "${@:2}" 2>&1) || status=$?
  expect_equal 2 "$status"
  grep -F -- "$1" <<<"$output"
  expect_equal "" "$(ls -A)"
}

test_program_runs_against_the_shared_library() {
  use_prefix "$PWD/prefix"
  build "$fib_source"
  grep -F "libfilch.so.0 => $PWD/prefix/lib/" <<<"$(ldd app)"
  expect_equal "$fib_answer" "$(./app)"
}

test_static_program_outlives_the_installation() {
  use_prefix "$PWD/prefix"
  build "$fib_source" --static
  rm -r prefix
  expect_equal "$fib_answer" "$(./app)"
}

test_readme_program_prints_its_answer() {
  use_prefix "$PWD/prefix"
  awk '/^```c$/ { inside = 1; next } inside && /^```/ { exit } inside' "$runfiles/README.md" >app.c
  build app.c
  expect_equal "fib(40) = 102334155" "$(./app)"
}

test_libraries_export_the_same_names_and_only_filch_ones() {
  run_installer prefix
  local list=(nm --defined-only --extern-only --just-symbols --without-symbol-versions)
  "${list[@]}" --dynamic prefix/lib/libfilch.so | grep -vx FILCH_0 >shared
  "${list[@]}" prefix/lib/libfilch.a >static
  expect_equal "" "$(grep -v '^filch_' shared)"
  diff shared static
}

test_shared_library_is_versioned_and_never_unloaded() {
  use_prefix "$PWD/prefix"
  expect_equal "$PWD/prefix/lib/libfilch.so.$(pkg-config --modversion filch)" \
    "$(realpath prefix/lib/libfilch.so)"
  readelf --dynamic prefix/lib/libfilch.so >dynamic
  grep -F 'soname: [libfilch.so.0]' dynamic
  grep NODELETE dynamic
}

test_installed_library_is_the_release_build() {
  run_installer prefix
  nm --undefined-only prefix/lib/libfilch.{a,so} >imports
  expect_equal "" "$(grep __assert_fail imports)"
}

test_relative_prefix_with_spaces_works() {
  run_installer "my libraries/"
  PKG_CONFIG_PATH="$PWD/my libraries/lib/pkgconfig" build "$fib_source"
  expect_equal "$fib_answer" "$(./app)"
}

test_installing_again_changes_nothing() {
  run_installer prefix
  cp -a prefix first
  run_installer prefix
  diff --recursive --no-dereference first prefix
}

test_destdir_stages_files_for_the_prefix() {
  DESTDIR=stage run_installer "$PWD/prefix"
  [[ ! -e prefix ]]
  mv "stage$PWD/prefix" prefix
  PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig build "$fib_source"
  expect_equal "$fib_answer" "$(./app)"
}

test_bad_arguments_are_refused_and_write_nothing() {
  expect_refusal "no prefix given"
  expect_refusal "quote a prefix" my libraries
  expect_refusal "unknown option '--prefix=here'" --prefix=here
  expect_refusal "contains ','" one,two
}

failures=0
cases=
for name in $(compgen -A function test_); do
  mkdir "$TEST_TMPDIR/$name"
  # A job, because a subshell whose status is tested would ignore `set -e`.
  (cd "$TEST_TMPDIR/$name" && set -x && "$name") &>"$TEST_TMPDIR/log" &
  failure=
  if ! wait $!; then
    echo "FAILED: $name"
    cat "$TEST_TMPDIR/log"
    failure='<failure/>'
    failures=$((failures + 1))
  fi
  cases+="<testcase name='$name' status='run'>$failure</testcase>"
done
echo "<testsuites><testsuite name='install'>$cases</testsuite></testsuites>" >"$XML_OUTPUT_FILE"
((failures == 0))
