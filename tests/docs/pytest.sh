#!/usr/bin/env bash
# Runs one file of tests under Bazel. Debian's packages are for its own Python, not the PATH's.
PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 exec /usr/bin/python3 -B -m pytest -p no:cacheprovider --quiet \
  --tb=short --basetemp="$TEST_TMPDIR/pytest" --junitxml="$XML_OUTPUT_FILE" \
  -k "${TESTBRIDGE_TEST_ONLY:-}" "$@"
