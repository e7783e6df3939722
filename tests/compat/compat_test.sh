#!/bin/sh
# Usage: compat_test.sh [SEED | FIRST_SEED LAST_SEED]
# The run is short, so the optimising compiler would cost more than it saves.
exec java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData \
  -jar tests/compat/compat.jar tests/compat/filch_driver "$@"
