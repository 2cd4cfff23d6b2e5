# Usage: mutate.sh FROM TO SCRIPT...
# Writes FROM to TO through each extended sed SCRIPT in turn. Fails if one of them changes nothing.
set -e
text=$(cat "$1")
to=$2
shift 2
for script in "$@"; do
    changed=$(printf '%s\n' "$text" | sed -E "$script")
    if [ "$changed" = "$text" ]; then
        echo "this changes nothing: $script" >&2
        exit 1
    fi
    text=$changed
done
printf '%s\n' "$text" > "$to"
