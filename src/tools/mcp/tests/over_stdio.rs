use std::{fs, process::Command, time::Duration};

use tempfile::TempDir;

use crate::{
    config::{Config, McpServer, McpTransport},
    secret::Secret,
    tools::{
        Toolbox,
        tests::{Attempt, assert_has, attempt, call, offered, toolbox},
    },
};

const KEY: &str = "key-0123456789";
const POST: &str = r#"{"text": "hello"}"#;

/// A toolbox with one server, `s`, whose `post` needs approval.
fn rig(command: &str, args: &[&str]) -> (Toolbox, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("server.sh"), include_str!("server.sh")).unwrap();
    let transport = McpTransport::Stdio {
        command: command.into(),
        args: args.iter().copied().map(Secret::new).collect(),
        env: [("KEY".into(), Secret::new(KEY))].into(),
        folder: folder.path().into(),
    };
    let server = McpServer {
        transport,
        timeout: Duration::from_secs(2),
    };
    (
        toolbox(folder.path(), &["s.post"], &[("s", server)]),
        folder,
    )
}

fn lines(folder: &TempDir, file: &str) -> Vec<String> {
    fs::read_to_string(folder.path().join(file))
        .unwrap_or_default()
        .lines()
        .map(String::from)
        .collect()
}

/// Waits until the process is gone. An orphan that nobody has reaped counts as gone.
async fn assert_ends(pid: &str) {
    for _ in 0..200 {
        let exists = Command::new("sh")
            .args(["-c", "kill -0 $0", pid])
            .output()
            .unwrap()
            .status
            .success();
        if !exists
            || fs::read_to_string(format!("/proc/{pid}/stat"))
                .is_ok_and(|stat| stat.contains(") Z"))
        {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("process {pid} is still running");
}

#[tokio::test]
async fn a_call_passes_grant_arguments_approval_and_the_crash_rule_in_that_order() {
    let (toolbox, folder) = rig("sh", &["server.sh"]);
    assert!(
        offered(&toolbox, &["other.*"]).await.is_empty() && lines(&folder, "starts").is_empty()
    );
    for (granted, name, arguments, approved, interrupted, expected) in [
        ("s.env", "s__post", "{", true, false, "Unknown"),
        ("s.*", "s__other", "{}", true, false, "Unknown"),
        ("s.*", "s__post", "{}", false, true, "`text` is missing"),
        (
            "s.*",
            "s__post",
            POST,
            false,
            true,
            r#"NeedsApproval { tool: "s.post""#,
        ),
        ("s.*", "s__post", POST, true, true, "outcome is unknown"),
        ("s.post", "s__post", POST, true, false, "posted"),
        ("s.*", "s__env", "", false, true, KEY),
        ("s.*", "s__fail", "", false, false, "Error: bad key ***"),
    ] {
        let how = Attempt {
            approved,
            interrupted,
        };
        assert_has(
            &attempt(&toolbox, &[granted], name, arguments, how).await,
            expected,
        );
    }
    assert_eq!(lines(&folder, "calls").len(), 3);
    assert_eq!(
        offered(&toolbox, &["s.post", "s.die"]).await,
        ["s__die", "s__post"]
    );
    assert_eq!(toolbox.check().await[0].1.as_deref().ok(), Some("6 tools"));
}

#[tokio::test]
async fn a_dead_server_is_started_again_with_only_its_env_and_path_and_home() {
    let (toolbox, folder) = rig("sh", &["server.sh"]);
    assert_has(&call(&toolbox, "s__die", "").await, "outcome is unknown");
    assert_eq!(
        call(&toolbox, "s__env", "").await,
        format!(
            "key={KEY} inherited={}",
            ["PATH", "HOME"]
                .map(|name| std::env::var(name).unwrap_or_default())
                .concat()
        )
    );
    assert_eq!(
        (
            lines(&folder, "starts").len(),
            lines(&folder, "calls").len()
        ),
        (2, 2)
    );
    toolbox.shutdown().await;
    assert_ends(&lines(&folder, "starts")[1]).await;
    assert_has(&call(&toolbox, "s__env", "").await, "unavailable");
    assert_eq!(lines(&folder, "starts").len(), 2);
}

#[tokio::test]
async fn only_a_changed_server_is_replaced_and_its_call_ends_first() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("server.sh"), include_str!("server.sh")).unwrap();
    let with_key = |key: &str| {
        let server = "command = 'sh'\nargs = ['server.sh']\ntimeout = 2";
        let text = format!("[mcp.same]\n{server}\n[mcp.s]\n{server}\nenv.KEY = '{key}'");
        Config::parse(&text, folder.path(), &|_| None).unwrap()
    };
    let toolbox = Toolbox::new(&with_key("first")).unwrap();
    assert_has(&call(&toolbox, "s__env", "").await, "key=first");
    call(&toolbox, "same__env", "").await;

    let changing = async {
        while lines(&folder, "calls").len() < 3 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        toolbox.set_up(&with_key("second")).unwrap();
        assert_has(&call(&toolbox, "s__env", "").await, "key=second");
    };
    let (in_flight, ()) = tokio::join!(call(&toolbox, "s__slow", ""), changing);
    assert_has(&in_flight, "timed out");
    call(&toolbox, "same__env", "").await;
    let starts = lines(&folder, "starts");
    assert_eq!(starts.len(), 3);
    assert_ends(&starts[0]).await;
}

#[tokio::test]
async fn a_slow_server_is_kept_and_a_stuck_one_is_replaced() {
    let (toolbox, folder) = rig("sh", &["server.sh"]);
    assert_has(&call(&toolbox, "s__slow", "").await, "timed out");
    assert_has(&call(&toolbox, "s__hang", "").await, "timed out");
    let server_and_its_child = lines(&folder, "starts");
    assert_eq!(server_and_its_child.len(), 2);
    assert_has(&call(&toolbox, "s__env", "").await, KEY);
    for pid in server_and_its_child {
        assert_ends(&pid).await;
    }
}

#[tokio::test]
async fn a_server_that_cannot_start_is_explained_without_its_secrets() {
    let complain = r#"printf '%0100000d\n' 0 >&2; printf 'bad %s %s\n' "$KEY" "${0#*=}" >&2"#;
    for (command, expected) in [
        ("sh", "wrote: bad *** ***"),
        ("no-such-mcp-server", "could not be started"),
    ] {
        let (toolbox, _folder) = rig(command, &["-c", complain, "--token=hunter22"]);
        assert!(offered(&toolbox, &["s.*"]).await.is_empty());
        assert_has(&call(&toolbox, "s__post", POST).await, "`s` is unavailable");
        let resumed = Attempt {
            approved: true,
            interrupted: true,
        };
        assert_has(
            &attempt(&toolbox, &["s.*"], "s__post", POST, resumed).await,
            "outcome is unknown",
        );
        assert_has(
            &toolbox.check().await.remove(0).1.unwrap_err().problem,
            expected,
        );
    }
}

/// Runs itself as a child, which stands for the gateway and is killed while its server is stuck.
#[tokio::test]
async fn a_server_does_not_outlive_a_killed_gateway() {
    const FOLDER: &str = "TEAMGATE_TEST_FOLDER";
    if let Ok(shared) = std::env::var(FOLDER) {
        let (toolbox, _folder) = rig(
            "sh",
            &["-c", r#"cd "$0" && . "$OLDPWD/server.sh""#, &shared],
        );
        call(&toolbox, "s__hang", "").await;
        return std::future::pending().await;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut gateway = tokio::process::Command::new(std::env::current_exe().unwrap());
    gateway
        .arg("a_server_does_not_outlive_a_killed_gateway")
        .stdout(std::process::Stdio::null());
    let mut gateway = gateway
        .env(FOLDER, folder.path())
        .env("TMPDIR", folder.path())
        .spawn()
        .unwrap();
    for _ in (0..400).take_while(|_| lines(&folder, "starts").len() < 2) {
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    gateway.kill().await.unwrap();
    assert_eq!(lines(&folder, "starts").len(), 2);
    for pid in lines(&folder, "starts") {
        assert_ends(&pid).await;
    }
}

#[tokio::test]
#[ignore = "needs `mcp-server-time` from PyPI on PATH"]
async fn the_reference_time_server_works() {
    let (toolbox, _folder) = rig("mcp-server-time", &["--local-timezone", "UTC"]);
    assert_eq!(
        offered(&toolbox, &["s.*"]).await,
        ["s__convert_time", "s__get_current_time"]
    );
    let noon = r#"{"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Shanghai"}"#;
    let resumed = Attempt {
        approved: false,
        interrupted: true,
    };
    assert_has(
        &attempt(&toolbox, &["s.*"], "s__convert_time", noon, resumed).await,
        "T20:00:00+08:00",
    );
    assert_has(
        &call(&toolbox, "s__get_current_time", r#"{"timezone": "Mars"}"#).await,
        "Invalid timezone",
    );
    toolbox.shutdown().await;
}
