# shellcheck shell=bash
# The files that the manual's examples take for granted, and the steps from which plan.toml sets a page up.

set -m
stop_jobs() {
    for job in $(jobs -p); do kill -- "-$job" 2>/dev/null; done
    wait
}
trap stop_jobs EXIT

cp -r "$CHECKOUT/examples" .
mkdir -p "$HOME" root/home/ana/.local/state root/mnt/elsewhere root/var/log/{app,hr}
for copy in {a,b,app}.log app.log.1 root/var/log/{app,hr}/hr.log; do cp examples/logs/hr.log "$copy"; done
gzip <app.log >app.log.2.gz
cp examples/incident/clientes.csv .
cp examples/tools.json list.json
for copy in server server.js; do install "$CHECKOUT/tests/manual/server.js" "$copy"; done
echo 529.982.247-25 >cpf.txt

# An example that never ends must fail, and not hang.
sigilo() { timeout --foreground 120 sigilo "$@"; }

journalctl() { echo '{"__REALTIME_TIMESTAMP":"1798880000000000","MESSAGE":"refused cpf=529.982.247-25"}'; }

# Leaves a command running, and shows the first that it prints.
in_background() {
    local output
    output=$(mktemp)
    "$@" >"$output" 2>&1 &
    for _ in {1..600}; do [ -s "$output" ] || sleep 0.1; done
    cat "$output" && kill -0 $!
}

loads_as_config() {
    sigilo --config "$1" rules test && echo http://192.0.2.1/ | { sigilo --config "$1" url check --offline || [ $? = 1 ]; }
}

# What a client says in order to call the tool $1 with the arguments $2.
requests() {
    head -n 2 examples/hr_server/requests.jsonl
    echo '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"'"$1"'","arguments":'"$2"'}}'
}

# The guard of the server hr sees one person's record pass.
guarded_call() { requests lookup '{}' | sigilo mcp wrap --name hr -- ./server 1.0.0 lookup >/dev/null; }

changed_tool() { guarded_call && echo lookup >changed && guarded_call; }

# The guard of the server bank holds a call, and its client waits.
held_call() {
    { requests transfer_funds '{"amount":1200,"to":"ana@example.com"}' && sleep 600; } |
        sigilo mcp wrap --name bank -- ./server 1.0.0 transfer_funds >/dev/null
}

alert() {
    sigilo watch --learn --read examples/captures/usual.pcap && { sigilo watch --read examples/captures/novel.pcap || [ $? = 1 ]; }
}

incident() { sigilo incident open --logs examples/logs --aware 2027-01-02; }

other_homes() { for copy in root/mnt/web{1,2} root/home/ana/.local/state/sigilo; do cp -r "$SIGILO_HOME" "$copy" || return; done; }

unguarded_client() {
    mkdir "$HOME/.cursor" &&
        printf '{\n"mcpServers": {\n"hr": {"command": "node", "args": ["server.js"]}}}' >"$HOME/.cursor/mcp.json"
}
