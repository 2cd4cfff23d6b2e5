# Usage: each.sh FILE COMMAND...
# Runs COMMAND TOP FILE for each module TOP of FILE, apart from those whose names begin with `part`.
set -e
file=$1
shift
for top in $(sed -n 's/^module \([a-z_0-9]*\).*/\1/p' "$file" | grep -v '^part'); do
    "$@" "$top" "$file"
done
