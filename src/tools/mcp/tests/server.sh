# A stdio MCP server for tests. It notes each start and each call in files of its folder.
echo $$ >>starts
reply() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
say() { reply '"result":{"content":[{"type":"text","text":"'"$1"'"}],"isError":'"${2:-false}"'}'; }
tool() { printf '{"name":"%s","inputSchema":{}}' "$1"; }
env='{"name":"env","inputSchema":{},"annotations":{"readOnlyHint":true}}'
post='{"name":"post","inputSchema":{"required":["text"]}}'
while read -r line; do
    id=${line#*\"id\":}
    id=${id%%[,\}]*}
    case $line in *tools/call*) echo "$line" >>calls ;; esac
    case $line in
    *'"initialize"'*)
        printf '%0100000d\n' 0 >&2
        echo 'a banner that is not JSON'
        reply '"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *'"cursor"'*) reply '"result":{"tools":['"$env,$post"']}' ;;
    *tools/list*) reply '"result":{"nextCursor":"2","tools":['"$(tool die),$(tool fail),$(tool hang),$(tool slow)"']}' ;;
    *'"ping"'*) reply '"result":{}' ;;
    *'"env"'*) say "key=$KEY inherited=$PATH$HOME$CARGO_PKG_NAME" ;;
    *'"post"'*) say posted ;;
    *'"fail"'*) say "bad key $KEY" true ;;
    *'"die"'*) exit 1 ;;
    *'"hang"'*) trap '' TERM; sleep 60 & echo $! >>starts; wait ;;
    esac
done
