//! How each launcher and interpreter takes its arguments. Lists are separated by spaces.

use super::Registry;
use super::options::{Options, Word, is_among};

#[derive(Clone, Copy, Debug)]
pub(super) struct Syntax {
    programs: &'static str,
    pub subcommands: &'static str,
    pub runs: Runs,
    /// Options that have no value, and those whose value could pass for what is run.
    pub bare: &'static str,
    pub valued: &'static str,
    /// Options whose value is the package, further packages, a module to run, or code.
    pub from: &'static str,
    pub with: &'static str,
    pub module: &'static str,
    pub code: &'static str,
    /// Its options may also follow what is run, up to `--`.
    pub permutes: bool,
}

/// What the first word after the options is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Runs {
    Fetched(Registry),
    Script,
    /// A script, which may be in a registry or at a URL.
    Module,
    /// A script or a whole command.
    Command,
}

pub(super) fn find<'a>(
    program: &str,
    arguments: &'a [Word],
) -> Option<(&'static Syntax, Options<'a>)> {
    let mut candidates = ALL.iter().filter(|syntax| is_among(program, syntax.programs));
    candidates.find_map(|syntax| Some((syntax, Options::read(syntax, arguments)?)))
}

/// Whether some use of the program fetches a package.
pub(super) fn fetches(program: &str) -> bool {
    ALL.iter().any(|it| matches!(it.runs, Runs::Fetched(_)) && is_among(program, it.programs))
}

const PLAIN: Syntax = Syntax {
    programs: "",
    subcommands: "",
    runs: Runs::Script,
    bare: "",
    valued: "",
    from: "",
    with: "",
    module: "",
    code: "",
    permutes: false,
};

const NPX: Syntax = Syntax {
    programs: "npx bunx pnpx pnx",
    runs: Runs::Fetched(Registry::Npm),
    bare: "-y -q -s -d --yes --no --quiet --silent --verbose --offline --prefer-offline \
           --prefer-online --ignore-scripts --ignore-existing --legacy-peer-deps --force --bun \
           -f --foreground-scripts --strict-ssl --workspaces --include-workspace-root --stream \
           --ignore-engines --prefer-dedupe --engine-strict --strict-peer-deps --install-links --audit --fund",
    valued: "-w -C --workspace --prefix --dir --registry --cache --node-options --allow-build",
    from: "-p --package",
    code: "-c --call --shell-mode",
    ..PLAIN
};

const UVX: Syntax = Syntax {
    programs: "uvx",
    runs: Runs::Fetched(Registry::Pypi),
    bare: "-q -v -n -U --quiet --verbose --isolated --offline --refresh --reinstall --upgrade \
           --native-tls --system-certs --managed-python --compile-bytecode --preview --frozen \
           --locked --active --exact --all-extras --all-groups --all-packages --dev --script -s \
           --lfs --force --inexact --only-dev --editable -e --path --pypackages --global \
           --system-site-packages --fetch-missing-python",
    valued: "-p -i -f -c -P --python --directory --project --env-file --config-file --cache-dir \
             --index --index-url --with-requirements --with-editable --constraints --overrides \
             --no-binary-package --no-build-package --no-build-isolation-package --no-extra --no-group \
             --pip-args",
    from: "--from",
    with: "-w --with",
    ..PLAIN
};

const DOCKER: Syntax = Syntax {
    programs: "docker podman nerdctl finch",
    subcommands: "run",
    runs: Runs::Fetched(Registry::Container),
    bare: "-i -t -d -P -q -D --rm --interactive --tty --detach --init --privileged --read-only \
           --publish-all --quiet --sig-proxy --oom-kill-disable --disable-content-trust --debug \
           --use-api-socket --tls --tlsverify --replace --rmi --remote --env-host --tls-verify \
           --read-only-tmpfs --http-proxy --passwd --unsetenv-all",
    valued: "-e -v -p -w -u -l -m -h -a -c -H --env --volume --name --network --memory-swap \
             --pids-limit --oom-score-adj --stop-timeout",
    ..PLAIN
};

const NODE: Syntax = Syntax {
    programs: "node nodejs electron tsx ts-node bun",
    bare: "--inspect --enable-source-maps --watch --hot --bun --silent --use-system-ca",
    valued: "-r -C --require --import --loader --experimental-loader --env-file --preload \
             --tsconfig --project --cwd",
    code: "-e -p --eval --print",
    ..PLAIN
};

const DENO: Syntax = Syntax {
    programs: "deno",
    runs: Runs::Module,
    bare: "-A -N -R -W -E -S -q -r --allow-all --allow-net --allow-read --allow-write --allow-env \
           --allow-run --allow-sys --allow-ffi --allow-import --quiet --reload --env-file",
    valued: "-c --config --import-map --cert --preload",
    ..PLAIN
};

/// For one program, the first that fits is taken.
const ALL: &[Syntax] = &[
    NPX,
    Syntax { programs: "npm", subcommands: "exec", permutes: true, ..NPX },
    Syntax { programs: "npm", subcommands: "x", permutes: true, ..NPX },
    Syntax { programs: "bun", subcommands: "x", ..NPX },
    Syntax { programs: "pnpm yarn", subcommands: "dlx", ..NPX },
    Syntax { programs: "pnpm yarn", subcommands: "exec", runs: Runs::Command, ..NPX },
    UVX,
    Syntax { programs: "uv", subcommands: "tool run", ..UVX },
    // What uvx turns into.
    Syntax { programs: "uv", subcommands: "tool uvx", ..UVX },
    Syntax {
        programs: "uv",
        subcommands: "run",
        runs: Runs::Command,
        module: "-m --module",
        ..UVX
    },
    Syntax { programs: "pipx", subcommands: "run", from: "--spec", ..UVX },
    Syntax { programs: "poetry pipenv pdm", subcommands: "run", runs: Runs::Command, ..PLAIN },
    DOCKER,
    Syntax { subcommands: "container run", ..DOCKER },
    Syntax { programs: "bun", subcommands: "run", ..NODE },
    NODE,
    Syntax { subcommands: "run", ..DENO },
    Syntax { subcommands: "serve", ..DENO },
    Syntax { subcommands: "x", runs: Runs::Fetched(Registry::Npm), ..DENO },
    Syntax {
        programs: "python pythonw pypy py",
        bare: "-u -B -E -I -O -P -q -s -S -b -3",
        valued: "-W -X",
        module: "-m",
        code: "-c",
        ..PLAIN
    },
    Syntax { programs: "java", bare: "-jar", valued: "--class-path", ..PLAIN },
    Syntax { programs: "dotnet", subcommands: "exec", ..PLAIN },
    Syntax { programs: "dotnet", subcommands: "run", module: "--project", ..PLAIN },
    Syntax { programs: "dotnet perl php ruby", valued: "-I", code: "-e -E -r", ..PLAIN },
];
