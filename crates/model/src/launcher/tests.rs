use super::*;

/// `COMMAND => NAME`, then each package as `REGISTRY NAME VERSION ARGUMENT pinned|floating`.
const CASES: &str = r#"
./bin/hr --port 80 => hr
/usr/bin/python3.12 -u /srv/hr.py secret => hr.py
python -um hr.server --key tigre42 => hr.server
py -3 -X utf8 'C:\Users\ana\folha\server.py' => folha
python /home/ana/server.py => server.py
env -u X TOKEN=tigre42 node --inspect dist/hr.js => hr.js
env -S 'A=1 node --no-warnings' /usr/bin/gemini => gemini
node --import ./otel.mjs /opt/folha/1.2.0/dist/index.js => folha
node /a/node_modules/@acme/hr/dist/index.js => hr
node /a/node_modules/.pnpm/x@1.0.0/node_modules/@playwright/mcp/cli.js => @playwright/mcp
node /a/_npx/0f/node_modules/.bin/mcp-server-hr => mcp-server-hr
node --eval tigre42 => node
python -c tigre42.py => python
bash -lc tigre42.py => bash
bash -euo pipefail ./folha.sh => folha.sh
sh -c 'cd /srv; KEY=tigre42 exec hr-server' => hr-server
java -Xmx1g -jar hr-1.4.2.jar => hr
uv --directory /srv run hr.py => hr.py
uv run --frozen python -m hr => hr
npx ./folha => folha
uvx --from . folha => folha
npm install left-pad => npm
docker exec -i db hr => docker
env -S 'npx(hr)' => npx(hr)
npx hr => hr, Npm hr - 1 floating
npx '$PKG' tigre42 => npx, Npm $PKG - 1 floating
npx --token tigre42 -y @acme/hr@1.2.0 --key k => hr, Npm @acme/hr 1.2.0 4 pinned
npx hr@=1.2.3 => hr, Npm hr =1.2.3 1 pinned
bunx --bun hr@v1.2.3-rc.1 => hr, Npm hr v1.2.3-rc.1 2 pinned
pnpm --silent dlx hr@1.2 => hr, Npm hr 1.2 3 floating
yarn dlx -q hr@~1.2.3 => hr, Npm hr ~1.2.3 3 floating
npm exec --yes -- @playwright/mcp@latest => @playwright/mcp, Npm @playwright/mcp latest 4 floating
npx -p a@1.0.0 --package=b@^2 hr => hr, Npm a 1.0.0 2 pinned, Npm b ^2 3 floating
npx mine@npm:@acme/hr@1.2.3 => hr, Npm @acme/hr 1.2.3 1 pinned
npx -y tsx@4.1.0 src/hr.ts => hr.ts, Npm tsx 4.1.0 2 pinned
npx acme/hr => hr, Git acme/hr - 1 floating
npx github:acme/hr#COMMIT => hr, Git github:acme/hr COMMIT 1 pinned
npx https://u:tigre42@x.example/hr-1.0.0.tgz => hr, Url https://u:tigre42@x.example/hr-1.0.0.tgz - 1 floating
node /usr/lib/node_modules/npm/bin/npx-cli.js -y hr => hr, Npm hr - 3 floating
'C:\Program Files\nodejs\NPX.CMD' -y hr@1 => hr, Npm hr 1 2 floating
cmd.exe /d /C npx -y hr@1.2.3 => hr, Npm hr 1.2.3 5 pinned
cmd /c 'C:\node\npx.cmd -y hr' => hr, Npm hr - 2 floating
sh -c 'npx a@1.0.0 setup && uvx hr | tee log' => hr, Npm a 1.0.0 2 pinned, Pypi hr - 2 floating
sigilo mcp wrap --name rh -- uvx Hr_Server@1.2 => hr-server, Pypi Hr_Server 1.2 7 pinned
uvx -p 3.12 'hr[a,b]==1.2.3' => hr, Pypi hr ==1.2.3 3 pinned
uvx 'hr==1.*' => hr, Pypi hr ==1.* 1 floating
uv tool run hr@latest => hr, Pypi hr latest 3 floating
uvx --with 'a>=1,<2,b==2.0' --from=c==1.0 hr => hr, Pypi a >=1,<2 2 floating, Pypi b ==2.0 2 pinned, Pypi c ==1.0 3 pinned
uv run --with mcp hr.py => hr.py, Pypi mcp - 3 floating
uvx --from git+ssh://git@x.example/hr@COMMIT hr => hr, Git git+ssh://git@x.example/hr COMMIT 2 pinned
python -m pipx run --spec hr==2.0 serve => serve, Pypi hr ==2.0 5 pinned
deno run -A npm:hr@1.2.3/cli => hr, Npm hr 1.2.3 3 pinned
deno run --allow-net jsr:@acme/hr => hr, Jsr @acme/hr - 3 floating
docker run -i --rm -e TOKEN --mount type=bind,src=/a x.example:5000/acme/hr:1.2.3 stdio => hr, Container x.example:5000/acme/hr 1.2.3 8 floating
podman --remote container run -ite K=tigre42 hr:1@sha256:DIGEST => hr, Container hr sha256:DIGEST 6 pinned
"#;

/// Spellings that configs have, under the verdict that each must get.
const PINNED: &str = r#"
npx --yes --quiet hr@1.2.3 -p 8080 --package other
npx --registry https://npm.example --loglevel error -y hr@1.2.3+build.5 serve
npx --package=@acme/hr@1.0.0-beta.2 -- hr
npx -y -p hr@1.2.3 -c 'hr --stdio'
npx -y hr@1.2.3 --runner npx other
npx hr@npm:other@2.0.0
npx git+ssh://git@x.example/acme/hr.git#COMMIT
npx acme/hr#COMMIT
npm exec hr --package=@acme/hr@1.2.3 -- --package other
npm x -y hr@1.2.3
pnpm --package=hr@1.2.3 dlx serve
bun x hr@1.2.3
/opt/homebrew/bin/uvx --python 3.12 --no-cache hr@1.2.3rc1 --with other
uvx --prerelease allow --no-build-package x 'hr[cli]@1!2.0.post1' serve
uvx --with a==1.0 --from 'hr[cli] == 1.2.3' hr
uvx --from 'hr @ git+https://x.example/hr.git@COMMIT#subdirectory=a' hr
pipx run --system-site-packages hr==1.2.3 serve
docker --context far run --pull always --memory-swap -1 -v /a:/b -p80:80 x.example:5000/hr:1@sha256:DIGEST a:b
docker.exe run --rm=true --entrypoint '' -it hr@sha256:DIGEST --port 1
docker run -i sha256:DIGEST
sh -c 'docker run -e T=$(cat /run/t | head -1) hr@sha256:DIGEST 2>&1'
sh -c 'echo npx other;npx hr@1.2.3|tee log # npx other'
/usr/bin/env -i PATH=/bin sigilo mcp wrap --name hr -- npx.cmd hr@1.2.3
cmd /s /c '"npx -y hr@1.2.3"'
npx --ignore-engines hr@1.2.3 serve
pipx run --pip-args --pre hr==1.2.3 serve
pwsh -NoProfile -Command 'npx -y hr@1.2.3'
"#;
const FLOATING: &str = r#"
npx -y hr --version 1.2.3
npx -y hr other@1.2.3
npx hr@1.2.x
npx 'hr@>=1.2.3'
npx 'hr@1.2.3 || 2.0.0'
npx 'hr@${VERSION}'
npx hr@npm:other@next
npx hr@1.2.3-
npx acme/hr#v1.2.3
npx git+https://x.example/hr.git#0f0f0f0
npx hr@https://x.example/hr-1.2.3.tgz
npx -y dotenv-cli@8.0.0 -e .env -- npx hr
npx -y cross-env@7.0.3 A=1 uvx hr
npm exec hr@1.2.3 --package other
uvx hr~=1.2.3
uvx hr==1.2.x
uvx --with other hr==1.2.3
uvx --from hr hr==1.2.3
uvx --from git+https://x.example/hr@v1.2.3 hr
uv run https://x.example/hr.py
docker run -e D=a@sha256:DIGEST localhost:5000/hr
docker run hr@sha256:0f0f
bash -c 'cd /srv&&npx hr'
bash -c '(source ~/.nvm/nvm.sh; if true; then npx hr; fi)'
cmd /c set 'A=1&&' npx hr
wsl.exe -d Debian -e bash -lc 'npx hr'
op run --env-file .env -- npx hr
sh -c 'exec "$@"' sh npx hr
ssh far 'npx -y hr'
npx supergateway@3.0.0 --stdio 'npx -y hr'
sudo -E docker run -i hr
"#;
const LOCAL: &str = r#"
npx hr-1.2.3.tgz
npx -y '${workspaceFolder}/hr'
npx file:../hr
uvx --from hr-1.0-py3-none-any.whl hr
uv run --no-group dev hr
node hr.js npx other
docker compose run hr
sigilo mcp wrap --name hr --url https://hr.example
"#;

fn filled(text: &str) -> String {
    text.replace("COMMIT", &"0f".repeat(20)).replace("DIGEST", &"0f".repeat(32))
}

#[test]
fn every_spelling_gets_its_verdict() {
    let mut wrong = Vec::new();
    for (lines, wanted) in [(PINNED, Some(true)), (FLOATING, Some(false)), (LOCAL, None)] {
        let verdict = |line| parse(&shlex::split(&filled(line)).unwrap()).is_pinned();
        wrong.extend(lines.trim().lines().filter(|line| verdict(line) != wanted));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn cases() -> Vec<(Vec<String>, String)> {
    let cases = filled(CASES);
    let split = cases.lines().filter_map(|line| line.split_once(" => "));
    split.map(|(command, wanted)| (shlex::split(command).unwrap(), wanted.into())).collect()
}

#[test]
fn command_lines_give_their_name_and_packages() {
    let describe = |Package { registry, name, version, argument, is_pinned, .. }: &Package| {
        let pin = if *is_pinned { "pinned" } else { "floating" };
        format!(", {registry:?} {name} {} {argument} {pin}", version.as_deref().unwrap_or("-"))
    };
    let found = cases().into_iter().map(|(command, wanted)| {
        let launch = parse(&command);
        (launch.name + &launch.packages.iter().map(describe).collect::<String>(), wanted)
    });
    assert_eq!(found.filter(|(found, wanted)| found != wanted).collect::<Vec<_>>(), []);
}

#[test]
fn the_outermost_guard_is_reported() {
    let guard = |line: &str| parse(&shlex::split(line).unwrap()).guard;
    let wanted = Guard {
        is_mcp: true,
        has_proxy: true,
        server: Some("rh".into()),
        agent: Some("bot".into()),
    };
    let nested = "sigilo --config mcp mcp wrap --egress-proxy --name=rh --agent bot -- sigilo redact --server x -- hr";
    assert_eq!(guard(nested), Some(wanted));
    assert_eq!(guard("sigilo redact --stderr-only -- hr"), Some(Guard::default()));
    assert_eq!(guard("sigilo redact app.log"), None);
    assert_eq!(guard("sigilo watch --agent job -- hr"), None);
}

#[test]
fn wrappers_change_nothing_but_the_argument() {
    let mut random = fastrand::Rng::with_seed(5);
    let wrappers = ["env A=tigre42", "sigilo mcp wrap --name n --", "nohup", "sigilo redact --"];
    for (command, _) in cases() {
        let chosen = (0..random.usize(1..5)).map(|_| random.choice(wrappers).unwrap());
        let prefix: Vec<_> = chosen.flat_map(|words| words.split(' ')).map(String::from).collect();
        let (mut wanted, found) = (parse(&command), parse(&[&prefix[..], &command].concat()));
        wanted.packages.iter_mut().for_each(|package| package.argument += prefix.len());
        assert_eq!((found.name, found.packages), (wanted.name, wanted.packages));
    }
}

#[test]
fn packages_of_any_command_line_are_where_they_are_said_to_be() {
    let (cases, mut random, mut packages) = (cases(), fastrand::Rng::with_seed(6), 0);
    for _ in 0..10_000 {
        let mut command = random.choice(&cases).unwrap().0.clone();
        for _ in 0..random.usize(1..4) {
            let other = &random.choice(&cases).unwrap().0;
            let other = random.choice(other).unwrap().clone();
            let at = random.usize(..command.len());
            let cut = command[at].floor_char_boundary(random.usize(..=command[at].len()));
            match random.u8(..3) {
                0 => command.insert(at, other),
                1 => command[at].truncate(cut),
                _ => command[at]
                    .insert(cut, random.choice("@:/#=-[,é ".chars().collect::<Vec<_>>()).unwrap()),
            }
        }
        for package in parse(&command).packages {
            packages += 1;
            let argument = command[package.argument].replace('\\', "");
            assert!(argument.contains(&package.written.replace('\\', "")), "{command:?}");
            assert!(package.written.contains(&package.name), "{command:?}");
            let version = package.version.unwrap_or_default();
            let floats = version.is_empty() || version.contains(['^', '~', '*', '<', '>']);
            assert!(!(package.is_pinned && floats), "{command:?}");
        }
    }
    assert!(packages > 2_000);
}

#[test]
fn endless_wrapping_is_code() {
    assert_eq!(parse(&["env"; 10_000]).target, Target::Code);
    assert_eq!(parse(&["npx"; 10_000]).is_pinned(), Some(false));
}
