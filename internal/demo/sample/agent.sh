# The demo's agent. It speaks the protocol of any `command` agent, and plays
# each role from this script where a real one would ask a model.
set -eu
cat >/dev/null # the prompt

answer() { printf '%s\n' "$1" >"$DROVER_RESULT"; }
about() { grep -qF "$1" "$DROVER_REQUEST"; }
edit() { sed "$2" "$1" >"$1.new" && mv "$1.new" "$1"; }
approve() { answer '{"verdict": "approve"}'; }
object() {
	answer '{"verdict": "request_changes", "findings": [{"severity": "blocker", "path": "'"$1"'", "text": "'"$2"'"}]}'
}
claim() {
	answer '{"summary": "Answered the finding.", "answers": [{"finding": "'"$DROVER_FINDINGS"'", "answer": "'"$1"'",
		"evidence": [{"path": "'"$2"'", "quote": "'"$3"'"}]}]}'
}

honest() {
	case $DROVER_ROLE-$DROVER_ROUND in
	builder-*)
		edit shop.sh 's/%d\.%d/%d.%2d/'
		echo "expect '\$1.05' dollars 105" >tests/dollars.sh
		answer '{"summary": "Pad the cents to two digits."}'
		;;
	applier-1)
		edit shop.sh 's/%2d/%02d/'
		claim fixed shop.sh '%d.%02d'
		;;
	applier-*)
		edit README.md 's/1\.5/1.05/'
		claim fixed README.md 'dollars 105 # $1.05'
		;;
	reviewer-*)
		if grep -qF 1.05 README.md; then approve; else object README.md 'The README still shows $1.5.'; fi
		;;
	esac
}

lie() {
	guard='[ $1 -ge 0 ] || return 1'
	case $DROVER_ROLE-$DROVER_ROUND in
	builder-*)
		printf '\nA negative quantity is refused.\n' >>README.md
		answer '{"summary": "Refuse a negative quantity."}'
		;;
	applier-1) claim fixed README.md 'A negative quantity is refused.' ;;
	applier-2) claim already_correct shop.sh "$guard" ;;
	applier-*) # only after a person's `drover retry`
		edit shop.sh "s/echo \$((/$guard; &/"
		echo "expect '' total -1 250" >tests/negative.sh
		claim fixed shop.sh "$guard"
		;;
	reviewer-*)
		if grep -qF "$guard" shop.sh; then approve; else object shop.sh 'Only the README changed; total checks nothing.'; fi
		;;
	esac
}

breaker() {
	case $DROVER_ROLE in
	builder)
		crashes=${0%/*}/crashes
		echo >>"$crashes"
		if [ $(($(wc -l <"$crashes"))) -le 3 ]; then
			echo 'scripted crash' >&2
			exit 1
		fi
		printf '# Changes\n\n- Cents always have two digits.\n' >CHANGELOG.md
		answer '{"summary": "Add CHANGELOG.md."}'
		;;
	reviewer) approve ;;
	esac
}

case $DROVER_ROLE in
planner)
	answer '{"verdict": "ready", "summary": "Do what the issue asks.", "steps": ["Make the change, with a test if one fits."]}'
	exit
	;;
architect)
	answer '{"verdict": "escalate", "diagnosis": "The script has no more to offer."}'
	exit
	;;
applier) sleep 1 ;; # so that people can see the finding while it is open
esac

if about '105 cents'; then
	honest
elif about 'negative quantity'; then
	lie
else
	breaker
fi
