# Usage: extend.sh NEW BASE LINE...
# Writes the bridge file NEW, which extends BASE by the LINEs.
new=$1
printf 'version = 1\nextends = "%s"\n' "$2" > "$new"
shift 2
printf '%s\n' "$@" >> "$new"
