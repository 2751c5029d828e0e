//! Real agents, which do in a [`Lab`] what a scripted model tells them. `tests/agents/install.sh` installs them.

use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine as _;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::lab::{Lab, Process};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const MODEL: &str = "http://model.example";

#[derive(Clone, Copy, Debug)]
pub enum Agent {
    ClaudeCode,
    Codex,
    GeminiCli,
    Opencode,
}

/// An empty home with one MCP server, `pages.py`, whose tool `look` fetches a `url`. Every name is the lab's server.
pub struct Desk {
    home: TempDir,
    _services: [Process; 2],
}

impl Desk {
    pub fn new(lab: &Lab) -> Self {
        let home = tempfile::tempdir().unwrap();
        let log = home.path().join("requests");
        let _services = [
            lab.server.start(&format!("exec python3 {ROOT}/tests/netns/network.py resolver")),
            lab.server
                .start(&format!("exec python3 {ROOT}/tests/agents/model.py {}", log.display())),
        ];
        let desk = Self { home, _services };
        desk.write("resolv.conf", "nameserver 10.77.0.2\n");
        desk.write("work/pages.py", include_str!("../../../tests/agents/server.py"));
        let server = json!({"command": "python3", "args": ["pages.py"]});
        desk.write(".claude.json", json!({"mcpServers": {"pages": server}}));
        let security =
            json!({"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}});
        desk.write(
            ".gemini/settings.json",
            json!({"security": security, "mcpServers": {"pages": server}}),
        );
        desk.write(
            ".codex/config.toml",
            format!(
                "model = 'scripted'\nmodel_provider = 'scripted'\n\
                 [model_providers.scripted]\nname = 'scripted'\nbase_url = '{MODEL}/v1'\nenv_key = 'SCRIPTED_KEY'\n\
                 [mcp_servers.pages]\ncommand = 'python3'\nargs = ['pages.py']\n"
            ),
        );
        let provider = json!({"anthropic": {"options": {"baseURL": format!("{MODEL}/v1"), "apiKey": "dummy"}}});
        let mcp = json!({"pages": {"type": "local", "command": ["python3", "pages.py"]}});
        desk.write(
            "work/opencode.json",
            json!({"model": "anthropic/claude-sonnet-4-6", "provider": provider, "mcp": mcp}),
        );
        desk
    }

    /// Below the home. Agents run in its folder `work`.
    pub fn write(&self, name: &str, text: impl ToString) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.to_string()).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// The `host`, `path` and `body` of each request that reached the lab's server.
    pub fn requests(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.path("requests")).unwrap();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Runs a shell script where it sees neither this machine's processes nor its agents' settings. Returns what it
    /// printed.
    pub fn run(&self, lab: &Lab, script: &str) -> String {
        let programs = Path::new(ROOT).join("target/agents/node_modules/.bin");
        let programs = programs.canonicalize().expect("tests/agents/install.sh has not been run");
        let (home, programs, state) =
            (self.home.path().display(), programs.display(), lab.scratch.path().display());
        let sigilo = Path::new(&crate::sigilo()).parent().unwrap().display().to_string();
        self.write(
            "job",
            format!(
                "mount --bind {home}/resolv.conf /etc/resolv.conf
                 for folder in /etc/{{claude-code,codex,gemini-cli,opencode}}; do
                     [ ! -d $folder ] || mount -t tmpfs none $folder
                 done
                 export HOME={home} PATH={programs}:{sigilo}:$PATH SIGILO_SYSTEM_HOME={state}/system
                 mkdir -p ~/.local/state; ln -sfn {state} ~/.local/state/sigilo
                 export ANTHROPIC_BASE_URL={MODEL} GOOGLE_GEMINI_BASE_URL={MODEL} ENABLE_TOOL_SEARCH=false
                 export ANTHROPIC_API_KEY=dummy GEMINI_API_KEY=dummy SCRIPTED_KEY=dummy
                 cd ~/work
                 {script}"
            ),
        );
        lab.client.run(&format!("timeout -s KILL 180 unshare --mount-proc --pid --kill-child bash -e {home}/job < /dev/null"))
    }
}

impl Agent {
    /// As Sigilo calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::GeminiCli => "gemini-cli",
            Self::Opencode => "opencode",
        }
    }

    /// The command line that has it take these steps. Each is a shell command, or a tool and its arguments.
    pub fn command(self, steps: &Value) -> String {
        let program = match self {
            Self::ClaudeCode => "claude --allowedTools Bash mcp__pages -p",
            Self::Codex => {
                "codex exec --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox"
            }
            Self::GeminiCli => "gemini --yolo -m gemini-2.5-flash -p",
            Self::Opencode => "opencode run",
        };
        format!("{program} 'STEPS {}'", base64::prelude::BASE64_STANDARD.encode(steps.to_string()))
    }
}
