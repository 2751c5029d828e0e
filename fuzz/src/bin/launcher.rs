//! Command lines, one argument a line.

#![no_main]

use sigilo_fuzz::sow;
use sigilo_model::launcher::{Launch, parse};

const SEEDS: [&str; 12] = [
    "npx -y --package=b@^1 @acme/hr@1.2.0 --key k",
    "uvx --with 'a==1,b>=2' --from git+https://a.example/b.git@main hr",
    "uv --directory /srv run --frozen python -m hr",
    "docker run -i --rm -e A=1 a.example:5000/hr:1@sha256:0f",
    "sh -c 'cd /srv; A=$(b) exec npx hr@latest 2>&1 | cat # c'",
    "cmd /c 'pnpm dlx hr@1.0.0'",
    "powershell -Command 'bunx github:acme/hr#main'",
    "env -S 'A=1 node --import a.mjs' /a/node_modules/@acme/hr/dist/index.js",
    "deno run -A jsr:@acme/hr@1.0.0",
    "sigilo mcp wrap --name n -- pipx run --spec 'hr[a]==1.0' hr",
    "npx dotenv-cli -- npx tsx hr.ts",
    "wsl java -jar hr-1.4.2.jar",
];

libfuzzer_sys::fuzz_target!(
    init: sow(SEEDS.map(|line| shlex::split(line).unwrap().join("\n"))),
    |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes);
        let command: Vec<_> = text.split('\n').collect();
        let launch = parse(&command);
        packages_are_as_written(&launch, &command);
        the_guard_changes_nothing(launch, &command);
    }
);

fn packages_are_as_written(launch: &Launch, command: &[&str]) {
    // A shell takes its quotes out.
    let unquoted = |text: &str| text.replace(['\\', '\'', '"'], "");
    assert!(launch.packages.is_sorted_by_key(|package| package.argument));
    for package in &launch.packages {
        let is_there = unquoted(command[package.argument]).contains(&unquoted(&package.written));
        assert!(launch.through_shell || is_there, "not in its argument: {package:?}");
        assert!(package.written.contains(&package.name), "the name is made up: {package:?}");
        let version = package.version.as_deref().unwrap_or_default();
        let floats =
            matches!(version, "" | "latest") || version.contains(['^', '~', '*', '<', '>']);
        assert!(!(package.is_pinned && floats), "a range counts as a pin: {package:?}");
    }
}

fn the_guard_changes_nothing(mut launch: Launch, command: &[&str]) {
    const GUARD: [&str; 6] = ["sigilo", "mcp", "wrap", "--name", "n", "--"];
    let guarded = parse(&[&GUARD, command].concat());
    assert_eq!(guarded.guard.and_then(|guard| guard.server).as_deref(), Some("n"));
    // With more words, one more wrapper may be one too deep.
    if command.iter().flat_map(|it| it.split_whitespace()).count() < 14 {
        launch.packages.iter_mut().for_each(|package| package.argument += GUARD.len());
        assert_eq!(guarded.packages, launch.packages, "the guard hides a package");
    }
}
