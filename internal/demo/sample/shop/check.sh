. ./shop.sh

# expect WANT COMMAND... fails unless the command prints WANT.
expect() {
	want=$1
	shift
	got=$("$@")
	if [ "$got" != "$want" ]; then
		echo "$*: got '$got', want '$want'"
		exit 1
	fi
}

for file in tests/*.sh; do
	. "./$file"
done
