set -eu
ROLE=$DROVER_ROLE REVIEWER=$DROVER_REVIEWER ISSUE=$DROVER_ISSUE
ROUND=$DROVER_ROUND ATTEMPT=$DROVER_ATTEMPT FINDINGS=$DROVER_FINDINGS
PROMPT=$DROVER_RESULT.prompt
cat >"$PROMPT"

json() {
	printf '%s\n' "$1" | sed 's/[\\"]/\\&/g; s/	/\\t/g' | {
		IFS= read -r line
		printf '"%s' "$line"
		while IFS= read -r line; do printf '\\n%s' "$line"; done
		printf '"'
	}
}
answer() { printf '%s\n' "$1" >"$DROVER_RESULT"; }
prompt_has() { grep -qF -- "$1" "$PROMPT"; }

# each_finding FORMAT prints FORMAT for each open finding, with its id for %s, between commas.
each_finding() {
	comma=
	for id in $FINDINGS; do
		printf '%s%s%s%s' "$comma" "${1%%\%s*}" "$id" "${1#*\%s}"
		comma=,
	done
}

ready() { answer '{"verdict":"ready","summary":"Do what the issue asks.","steps":["Make the change."],"acceptance":["The issue is resolved."]}'; }
built() { answer "{\"summary\":$(json "${1:-Made the change.}")}"; }
approve() { answer '{"verdict":"approve"}'; }
waive() { answer "{\"verdict\":\"approve\",\"resolved\":[$(each_finding '"%s"')]}"; }
object() {
	answer "{\"verdict\":\"request_changes\",\"findings\":[{\"severity\":\"blocker\",\"text\":$(json "$1"),\"path\":$(json "${2:-}")}]}"
}
insist() {
	answer "{\"verdict\":\"request_changes\",\"findings\":[$(each_finding '{"id":"%s","severity":"blocker","text":"This still stands."}')]}"
}
answer_all() {
	evidence=
	if [ $# -gt 1 ]; then evidence="{\"path\":$(json "$2"),\"quote\":$(json "$3")}"; fi
	answer "{\"summary\":\"Answered the findings.\",\"answers\":[$(each_finding "{\"finding\":\"%s\",\"answer\":\"$1\",\"evidence\":[$evidence]}")]}"
}
fixed() { answer_all fixed "$@"; }
already_correct() { answer_all already_correct "$@"; }
disputed() { answer_all disputed; }
diagnose() { answer "{\"diagnosis\":\"The rounds repeat.\",\"verdict\":\"$1\"${2:+,$2}}"; }
