use pi_conformance_harness::prelude::*;

fn configure_tui_mode(mode: &str) -> Pi {
    Pi::new().with_args(["--tui-mode", mode])
}

/// `--tui-mode fullscreen` draws on the alternate screen, and `regular` on the one that has the scrollback.
#[contract(source = "docs/usage.md#adjust-the-terminal", covers = "flag:--tui-mode", needs = "unix")]
#[case::regular("regular", false)]
#[case::fullscreen("fullscreen", true)]
async fn the_mode_picks_the_screen(#[case] mode: &str, #[case] alternate: bool) {
    let modes = configure_tui_mode(mode).start_terminal().await.modes();

    check_that("it draws on that screen", modes.get_path("alternate_screen"), eq(alternate));
    snapshot_value("mouse reports", modes.get_path("mouse_reports"));
}

/// With no flag and no setting, Pi is fullscreen.
#[contract(source = "CHANGELOG.md#1.0.0", needs = "unix")]
async fn fullscreen_is_the_default() {
    let pi = Pi::new().start_terminal().await;

    check_that("it draws on the alternate screen", pi.modes().get_path("alternate_screen"), eq(true));
}

/// On Ctrl-D or SIGTERM, Pi exits with 0 and undoes its input modes, its hidden cursor and the alternate screen.
#[contract(source = "docs/terminal-setup.md#recover-the-terminal-after-pi-was-killed", needs = "unix")]
#[case::regular("regular", |pi: &Terminal| pi.write_stdin(Terminal::CTRL_D))]
#[case::fullscreen("fullscreen", |pi: &Terminal| pi.write_stdin(Terminal::CTRL_D))]
#[case::sigterm("fullscreen", |pi: &Terminal| pi.send_signal(Signal::Term))]
async fn is_restored_on_exit(#[case] mode: &str, #[case] quit: fn(&Terminal)) {
    let pi = configure_tui_mode(mode).snapshot_events(["exit"]).start_terminal().await;
    assert_precondition(
        "Pi has taken the terminal over",
        pi.modes(),
        has_fields(json!({"raw_input": true, "bracketed_paste": true})),
    );

    quit(&pi);

    check_that("it exits with 0", pi.wait_for_exit().await.find_last("exit").get_path("code"), eq(0));
    for (mode, on) in pi.modes().as_object().into_iter().flatten() {
        check_that(&format!("{mode} is off"), on, eq(false));
    }
}
