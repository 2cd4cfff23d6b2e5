# usage: confirm.sh FILE...
# Has cvc5 answer the questions in files of --emit. There must be some, and each answer must be the status that the file states.
set -e
total=0
for file in "$@"; do
  stated=$(awk '/^; status: / { status = $3 } /^\(check-sat\)/ { print status; status = "unstated" }' "$file")
  answers=$(cvc5 --incremental "$file")
  if [ "$answers" != "$stated" ]; then
    echo "$file states" $stated "but cvc5 answers" $answers >&2
    exit 1
  fi
  total=$((total + $(echo "$stated" | wc -w)))
done
test "$total" -gt 0
