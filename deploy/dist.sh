#!/bin/sh
# Builds release archives, and a file of their checksums.
#
#   deploy/dist.sh [OS/ARCH...]
#
# VERSION defaults to what git describes, and DIST, the folder to write to, to dist/ in the checkout.
set -eu

known='linux/amd64 linux/arm64 darwin/amd64 darwin/arm64'
refuse() {
	echo "dist.sh: $1" >&2
	exit 2
}

# shellcheck disable=SC2086 # one argument for each target
[ $# -gt 0 ] || set -- $known
for target; do
	case $target in
	linux/amd64 | linux/arm64 | darwin/amd64 | darwin/arm64) ;;
	*) refuse "\"$target\" is no target; choose from $known" ;;
	esac
done

root=$(cd "$(dirname "$0")/.." && pwd)
version=${VERSION:-$(git -C "$root" describe --tags --always --dirty 2>/dev/null || true)}
case $version in
'' | *[!A-Za-z0-9.+_-]*) refuse "\"$version\" is no version; set VERSION to one such as v1.2.3" ;;
esac

out=${DIST:-$root/dist}
mkdir -p "$out"
out=$(cd "$out" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
trap 'exit 1' INT TERM
cd "$root"

for target; do
	os=${target%/*} arch=${target#*/}
	name=drover_${version}_${os}_$arch
	mkdir "$stage/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -ldflags="-s -w -X main.version=$version" -o "$stage/$name/drover" ./cmd/drover
	cp -R LICENSE README.md docs deploy/systemd/drover.service "$stage/$name"
	# COPYFILE_DISABLE keeps macOS's tar from adding ._ files.
	COPYFILE_DISABLE=1 tar -C "$stage" -czf "$stage/$name.tar.gz" "$name"
	mv "$stage/$name.tar.gz" "$out"
	rm -r "${stage:?}/$name"
	echo "$out/$name.tar.gz"
done

# It covers the targets of earlier calls too.
cd "$out"
if command -v sha256sum >/dev/null; then sum=sha256sum; else sum='shasum -a 256'; fi
$sum "drover_${version}"_*.tar.gz >"drover_${version}_checksums.txt"
echo "$out/drover_${version}_checksums.txt"
