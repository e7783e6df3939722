#!/bin/bash
# Usage: build_java.sh OUTPUT SOURCE...
# Makes an executable of the class Peer: a jar behind two lines of shell that start it.
set -euo pipefail

classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
javac -Xlint:all,-serial -Werror -d "$classes/main" "${@:2}"
jar --create --file "$classes/peer.jar" --main-class Peer -C "$classes/main" .

# The throughput collector, with workers kept from fighting over its card table, and stacks that
# hold the depth of UTS.
cat - "$classes/peer.jar" >"$1" <<'END'
#!/bin/sh
exec java -XX:+UseParallelGC -XX:+UseCondCardMark -XX:-UsePerfData -Xms1g -Xss64m -jar "$0" "$@"
END
chmod +x "$1"
