# shellcheck shell=bash
# What the tests of installed copies share.

# What fib.c prints.
# shellcheck disable=SC2034
fib_answer=832040
# Nothing but the flags under test may lead the tools or the loader to the library.
unset LD_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH DESTDIR

expect_equal() { diff <(echo "$1") <(echo "$2"); }

# [compile=COMMAND] build SOURCE [--static]: makes ./app with the flags from pkg-config.
build() {
  local flags
  flags=$(pkg-config "${@:2}" --cflags --libs filch)
  eval "${compile:-cc} -O2 -Wall -Wextra -Wpedantic -Werror -o app \"\$1\" ${2:-} $flags"
}

# run_cases FOLDER REPORT: runs each test_ function in an empty directory, and writes JUnit XML.
run_cases() {
  local name failure failures=0 cases=
  for name in $(compgen -A function test_); do
    mkdir "$1/$name"
    # A job, because a subshell whose status is tested would ignore `set -e`.
    (cd "$1/$name" && set -x && "$name") &>"$1/log" &
    failure=
    if wait $!; then
      echo "ok $name"
    else
      echo "FAILED $name"
      cat "$1/log"
      failure='<failure/>'
      failures=$((failures + 1))
    fi
    cases+="<testcase name='$name' status='run'>$failure</testcase>"
  done
  echo "<testsuites><testsuite name='install'>$cases</testsuite></testsuites>" >"$2"
  ((failures == 0))
}
