# Usage: exits.sh STATUS COMMAND...
# Succeeds if COMMAND exits with STATUS. Its standard error joins its output.
expected=$1
shift
"$@" 2>&1
actual=$?
[ "$actual" = "$expected" ] && exit 0
echo "exit status $actual, expected $expected" >&2
exit 1
