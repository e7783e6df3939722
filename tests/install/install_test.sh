#!/usr/bin/env bash
# Installs filch and uses it as a user would.
set -euo pipefail

runfiles=$PWD
fib_source=$runfiles/tests/install/fib.c
# shellcheck source=tests/install/cases.sh
source tests/install/cases.sh

# Runs the installer the way `bazel run` does.
run_installer() { env -C "$runfiles" BUILD_WORKING_DIRECTORY="$PWD" ./install.sh "$@"; }

use_prefix() {
  run_installer "$1"
  export PKG_CONFIG_PATH=$1/lib/pkgconfig
}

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

test_run_path_can_be_left_out_for_a_static_pie() {
  use_prefix "$PWD/prefix"
  eval "cc -static-pie -o app \"\$fib_source\" \
    $(pkg-config --define-variable=rpath= --static --cflags --libs filch)"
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

test_a_file_in_the_way_leaves_nothing_installed() {
  mkdir prefix
  touch prefix/share
  run_installer prefix 2>complaint && false
  grep -F "cannot write to '$PWD/prefix/share'" complaint
  expect_equal share "$(ls prefix)"
}

test_every_statement_of_the_version_agrees() {
  use_prefix "$PWD/prefix"
  local version
  version=$(pkg-config --modversion filch)
  build "$runfiles/tests/install/version.c"
  expect_equal "$version $version $version" "$(./app)"
  expect_equal "## $version" "$(grep -m1 '^## [0-9]' prefix/share/doc/filch/CHANGELOG.md)"
}

run_cases "$TEST_TMPDIR" "$XML_OUTPUT_FILE"
