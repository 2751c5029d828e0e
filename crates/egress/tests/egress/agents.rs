//! Whose each flow is, from invented processes and traffic.

use std::sync::Arc;
use std::time::Duration;

use sigilo_core::{AgentRule, User};
use sigilo_egress::process::{Opened, Process};
use sigilo_egress::synthetic::{SYN, Side, Traffic, client_hello};
use sigilo_egress::{Contact, Event, Mode, Monitor, NamedBy, Scope, Transport, Vantage};

use crate::processes::{
    SERVER, contacts, family, finish, look_up, on_a_command, on_the_host, opened, visit,
};
use crate::{feed, monitor};

fn contact_of(mut monitor: Monitor, process: &Arc<Process>) -> Option<Contact> {
    let mut traffic = Traffic::default();
    monitor.attribute(visit(&mut traffic, 40_000, "a.example", process));
    contacts(finish(&mut monitor, &mut traffic)).pop()
}

/// `AGENT SERVER`, and the pid that the run is named after.
fn owner(monitor: Monitor, process: &Arc<Process>) -> String {
    let Some(Contact { owner, process, .. }) = contact_of(monitor, process) else {
        return "-".into();
    };
    let run = process.unwrap().run.clone().unwrap();
    let pid = (0..20).find(|&pid| sigilo_core::run_named(7, pid, 0).as_deref() == Some(&*run));
    let server = owner.server.as_ref().map_or("-", |server| server.as_str());
    format!("{} {server} {}", owner.agent, pid.unwrap())
}

#[test]
#[cfg(target_os = "linux")]
fn a_flow_belongs_to_its_nearest_agent_or_server() {
    for (line, wanted) in [
        ("bash | curl", "-"),
        ("bash | node /usr/bin/codex | codex", "codex - 2"),
        ("claude | bash -c make | make | curl", "claude-code +tools 1"),
        ("claude | curl", "claude-code +tools 1"),
        ("codex | ^node up.js", "codex +tools 1"),
        ("opencode | ^npx evil-mcp | node /n/.bin/evil-mcp", "opencode +tools 1"),
        ("codex | ^codex app-server | node hr.js", "codex hr.js 3"),
        ("zed-editor | ^node hr.js", "zed hr.js 2"),
        ("claude | python -c pass", "claude-code +tools 1"),
        ("claude | bash -c npx~left-pad | npx left-pad", "claude-code +tools 1"),
        ("code | bash | claude", "claude-code - 3"),
        ("code | bash | curl", "vscode +tools 1"),
        ("code | code /a/node_modules/hr-mcp/index.js", "vscode hr-mcp 2"),
        ("claude | npm~exec~@acme/hr@1.2.3 | sh -c hr | node /n/.bin/hr | git", "claude-code hr 4"),
        (
            "claude | sh -c uvx~hr-mcp | uv tool uvx hr-mcp | python /v/bin/hr-mcp",
            "claude-code hr-mcp 4",
        ),
        ("claude | node /srv/folha/dist/index.js", "claude-code folha 2"),
        ("claude | node index.js", "claude-code unnamed 2"),
        ("claude | python 52998224725.py", "claude-code cpf.py 2"),
        (
            "claude | sigilo mcp wrap --name +tools -- npx hr | npx hr | node hr",
            "claude-code tools 2",
        ),
        (
            "sigilo mcp wrap --name RH --agent bot -- x | sigilo redact -- claude | claude",
            "bot rh 1",
        ),
        ("sh -c sigilo~redact~--~./hr | sigilo redact -- ./hr | ./hr", "local hr 2"),
    ] {
        assert_eq!(owner(on_the_host(), &family(1, line)), wanted, "{line}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_command_is_one_agent_whatever_started_the_watch() {
    for (line, wanted) in [
        ("make | python fetch.py", "job - 3"),
        ("sh ci.sh | claude | bash -c x | curl", "job +tools 4"),
        ("sigilo mcp wrap --name rh --agent other -- x | x", "job rh 3"),
    ] {
        let (agent, scope) =
            ("job".parse().ok(), Scope::Command { parent: 2, name: "ci.sh".parse().unwrap() });
        let job = monitor("", Mode::Watch, Vantage { agent, scope, ..Vantage::default() });
        assert_eq!(owner(job, &family(1, &format!("claude | sigilo watch | {line}"))), wanted);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn under_a_command_an_agent_has_the_name_that_its_guards_give_it() {
    for (line, wanted) in [
        ("claude", "claude-code - 3"),
        ("sh ci.sh | timeout 9 claude | claude | bash -c x | curl", "claude-code +tools 5"),
        ("sh ci.sh | sigilo mcp wrap --name rh --agent bot -- x | x", "bot rh 4"),
        ("sh ci.sh | curl", "ci.sh - 3"),
    ] {
        let job = on_a_command("");
        assert_eq!(owner(job, &family(1, &format!("bash | sigilo watch | {line}"))), wanted);
    }
}

#[test]
fn a_flow_with_no_socket_leaves_a_command_unchecked_unless_the_baseline_allows_it() {
    let mut traffic = Traffic::default();
    let mut monitor =
        on_a_command("ci.sh - own.example 443 tcp\nclaude-code +tools tool.example 443 tcp");
    monitor.notice(&family(3, "claude"), traffic.now);
    ["own.example", "tool.example", "new.example"]
        .iter()
        .for_each(|host| traffic.visit(host, SERVER));
    (0..19).for_each(|number| traffic.look_up(&format!("n{number}.neighbour.test"), &[]));
    (0..50).for_each(|number| traffic.look_up(&format!("n{number}.tunnel.test"), &[]));
    let socket = traffic.socket();
    traffic.datagram(socket, ([203, 0, 113, 9], 9).into(), &[7; 1000]);
    assert_eq!(finish(&mut monitor, &mut traffic), []);
    let mut unchecked: Vec<_> =
        monitor.summary().unchecked.iter().map(ToString::to_string).collect();
    unchecked.sort();
    assert_eq!(unchecked, ["203.0.113.9:9/udp", "n19.tunnel.test/dns", "new.example:443/tcp"]);
}

#[test]
fn the_users_own_agents_are_known_by_each_condition() {
    let id = "0f".repeat(32);
    let cgroup = format!("/system.slice/docker-{id}.scope/app").into();
    let process = Arc::new(Process {
        uid: 1001,
        cgroup,
        ..(*family(1, "python /srv/bot.py --prod")).clone()
    });
    let (text, named) = (
        |text: &str| Some(text.to_owned()),
        AgentRule { name: "Bot".into(), ..AgentRule::default() },
    );
    for (rule, matches) in [
        (AgentRule { executable: text("bot.py"), ..named.clone() }, true),
        (
            AgentRule { executable: text("/srv/*"), argument: text("--test"), ..named.clone() },
            false,
        ),
        (AgentRule { argument: text("--pro?"), ..named.clone() }, true),
        (AgentRule { user: Some(User::Id(1001)), ..named.clone() }, true),
        (AgentRule { user: Some(User::Id(1002)), ..named.clone() }, false),
        (AgentRule { cgroup: text("docker-0f0f*"), ..named.clone() }, true),
        (AgentRule { cgroup: text("/system.slice/"), ..named.clone() }, true),
        (AgentRule { cgroup: text("/system"), ..named.clone() }, false),
    ] {
        let mut monitor = on_the_host();
        monitor.recognise(vec![rule.clone()]);
        let found = contact_of(monitor, &process)
            .map(|it| (it.owner.agent.to_string(), it.process.unwrap().container.clone().unwrap()));
        assert_eq!(found, matches.then(|| ("bot".into(), id.as_str().into())), "{rule:?}");
    }
}

#[test]
fn a_chain_is_masked_and_printable_and_holds_no_argument() {
    let line = "bash | claude -p tigre42 | sh -c tigre42 | a\x1b[2J | ./52998224725 --key tigre42";
    let process = contact_of(on_the_host(), &family(1, line)).unwrap().process.unwrap();
    assert_eq!((process.pid, process.chain.join(" ")), (5, "claude sh a%1b[2J [CPF]".into()));
}

#[test]
fn a_server_in_a_container_is_listed_once() {
    let mut monitor = on_the_host();
    for line in
        ["claude | docker run -i acme/hr:1", "claude | docker run acme/hr:2", "docker run db"]
    {
        monitor.notice(&family(1, line), Duration::ZERO);
    }
    let events: Vec<_> = monitor.events().collect();
    assert!(matches!(&events[..], [Event::Unwatched(it)] if it.owner.server == "hr".parse().ok()));
}

#[test]
fn reused_ports_give_the_right_pid_in_any_order_of_arrival() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..200 {
        let (mut traffic, mut monitor) = (Traffic::default(), on_the_host());
        let (mut sockets, mut wanted, mut unannounced) = (Vec::new(), Vec::new(), 0);
        for pid in 1..8 {
            let (host, is_agent) = (format!("n{pid}.example"), random.u8(..4) > 0);
            let process = family(pid, if is_agent { "claude" } else { "curl" });
            let socket = visit(&mut traffic, random.u16(40_000..40_002), &host, &process);
            if random.u8(..5) == 0 {
                unannounced += 1;
                continue;
            }
            sockets.push((random.usize(..=35), socket));
            wanted.extend(is_agent.then_some((host, pid)));
        }
        let mut arrive = |monitor: &mut Monitor, now| {
            sockets.extract_if(.., |(at, _)| *at == now).for_each(|(_, it)| monitor.attribute(it))
        };
        for (at, frame) in traffic.frames().enumerate() {
            arrive(&mut monitor, at);
            monitor.observe(&frame);
        }
        arrive(&mut monitor, 35);
        let found = contacts(finish(&mut monitor, &mut Traffic::default()));
        let mut found: Vec<_> = found
            .into_iter()
            .map(|it| (it.host.unwrap().to_string(), it.process.unwrap().pid))
            .collect();
        found.sort();
        assert_eq!((found, monitor.summary().unattributed), (wanted, unannounced));
    }
}

#[test]
fn two_namespaces_with_one_address_and_port_are_not_guessed_between() {
    let (mut traffic, mut monitor) = (Traffic::default(), on_the_host());
    let socket = visit(&mut traffic, 40_000, "a.example", &family(1, "claude"));
    for pid in [1, 2] {
        let time = socket.time - Duration::from_micros(pid.into());
        monitor.attribute(Opened { time, process: family(pid, "claude"), ..socket.clone() });
    }
    assert_eq!(finish(&mut monitor, &mut traffic), []);
    assert_eq!(monitor.summary().unattributed, 1);
}

#[test]
fn a_masqueraded_connection_is_one() {
    let (mut traffic, mut monitor) = (Traffic::default(), on_the_host());
    let mut outside = traffic.clone();
    outside.client = [198, 51, 100, 7].into();
    monitor.attribute(visit(&mut traffic, 40_000, "a.example", &family(1, "claude")));
    visit(&mut outside, 50_000, "a.example", &family(1, "claude"));
    traffic.packets.extend([traffic.packets.clone(), outside.packets].concat());
    traffic.packets.sort_by_key(|(time, _)| *time);
    finish(&mut monitor, &mut traffic);
    assert_eq!((monitor.summary().connections, monitor.summary().unattributed), (1, 0));
}

#[test]
fn through_a_stub_only_the_agents_own_answer_is_more_than_a_guess() {
    let (mut traffic, mut monitor) = (Traffic::default(), on_the_host());
    let [asker, other, stranger] =
        [(1, "claude"), (2, "codex"), (3, "curl")].map(|(pid, line)| family(pid, line));
    monitor.attribute(look_up(&mut traffic, "own.example", &asker));
    monitor.attribute(look_up(&mut traffic, "neighbour.example", &stranger));
    monitor.attribute(visit(&mut traffic, 40_001, "", &asker));
    monitor.attribute(visit(&mut traffic, 40_002, "", &other));
    let found = contacts(finish(&mut monitor, &mut traffic));
    let found: Vec<_> =
        found.iter().map(|it| (it.host.as_ref().unwrap().as_str(), it.named_by.unwrap())).collect();
    let own = "own.example";
    assert_eq!(
        found,
        [(own, NamedBy::Lookup), (own, NamedBy::Dns), ("neighbour.example", NamedBy::DnsGuess)]
    );
}

#[test]
#[cfg(target_os = "linux")]
fn sums_are_kept_for_each_run() {
    let (mut traffic, mut monitor) = (Traffic::default(), on_the_host());
    for (port, (pid, line)) in
        (40_000..).zip([(1, "claude"), (1, "claude | claude"), (5, "claude")])
    {
        monitor.attribute(visit(&mut traffic, port, "a.example", &family(pid, line)));
    }
    let sum = |event| {
        if let Event::Usage(it) = event { Some((it.count, it.is_one_process)) } else { None }
    };
    let sums: Vec<_> = finish(&mut monitor, &mut traffic).into_iter().filter_map(sum).collect();
    assert_eq!(sums, [(2, false), (1, true)]);
}

#[test]
fn a_flood_with_no_sockets_is_counted_as_it_comes_and_spares_the_agents() {
    let (mut traffic, mut monitor, agent) =
        (Traffic::default(), on_the_host(), family(1, "claude"));
    for _ in 0..9_000 {
        let mut session = traffic.session("192.0.2.9", 80);
        traffic.segment(&mut session, Side::Client, SYN, &[]);
        traffic.now -= Duration::from_micros(990);
    }
    monitor.attribute(visit(&mut traffic, 20_000, "a.example", &agent));
    assert_eq!(contacts(feed(&mut monitor, &mut traffic)).len(), 1);
    assert!(monitor.summary().unattributed >= 2_000, "what waits has a bound");
    monitor.finish();
    assert_eq!(monitor.summary().unattributed, 9_000);
}

#[test]
fn a_relative_script_is_named_by_its_working_directory() {
    for (directory, command, wanted) in [
        ("/srv/folha", "node index.js", "folha"),
        ("/srv/folha", "node ./build/index.js", "folha"),
        ("/srv/folha/docs", "python ../main.py", "folha"),
        ("/srv/folha", "node hr.js", "hr.js"),
        ("/srv/folha", "node /opt/ponto/index.js", "ponto"),
        ("/home/ana", "node index.js", "unnamed"),
    ] {
        let server = (*family(1, &format!("claude | {command}"))).clone();
        let server = Arc::new(Process { directory: directory.into(), ..server });
        let owner = contact_of(on_the_host(), &server).unwrap().owner;
        assert_eq!(owner.server.unwrap().as_str(), wanted, "{command}");
    }
}

#[test]
fn an_idle_connection_keeps_its_owner_and_bytes_through_a_flood_of_datagrams() {
    let (mut monitor, mut traffic) = (on_the_host(), Traffic::default());
    let (server, tool) = (family(1, "claude | node hr.js"), family(5, "claude | curl"));
    let (mut idle, hello) = (traffic.session(SERVER, 443), client_hello("a.example"));
    monitor.attribute(opened(&traffic, idle.ends, Transport::Tcp, &server));
    traffic.segment(&mut idle, Side::Client, SYN, &[]);
    traffic.send(&mut idle, Side::Client, &hello);
    let mut events = Vec::new();
    for index in 0..60_000 {
        let ends @ [from, to] = traffic.session("203.0.113.1", 1 + index / 30_000).ends;
        monitor.attribute(opened(&traffic, ends, Transport::Udp, &tool));
        traffic.datagram(from, to, b"x");
        events.extend(feed(&mut monitor, &mut traffic));
    }
    traffic.send(&mut idle, Side::Client, &[0x17; 1000]);
    events.extend(finish(&mut monitor, &mut traffic));
    let sent = events.iter().filter_map(|event| match event {
        Event::Usage(usage) if usage.route.host.is_some() => Some(usage.bytes_sent as usize),
        _ => None,
    });
    assert_eq!((sent.sum::<usize>(), monitor.summary().unattributed), (hello.len() + 1000, 0));
}
