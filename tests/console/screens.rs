//! The main screens, as they look on the demo at 80×24 and 140×40.

use super::Desk;

const SIZES: [(u16, u16); 2] = [(80, 24), (140, 40)];

/// What comes from chance or from the real clock is blanked, column for column.
pub fn snapshot(name: &str, desk: &Desk) {
    let area = desk.buffer().area;
    let filters = vec![
        (r"([Rr]un |› )[2-9b-df-hj-np-tv-z]{6}\b", "${1}xxxxxx"),
        (r"\d{4}-\d\d-\d\d \d\d:\d\d UTC", "YYYY-MM-DD hh:mm UTC"),
        (r"[⠀-⣿]", "*"),
    ];
    insta::with_settings!({ filters => filters, prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(format!("{name}-{}x{}", area.width, area.height), desk.screen());
    });
}

#[tokio::test(start_paused = true)]
async fn from_browsing_to_history() {
    for (columns, rows) in SIZES {
        let mut desk = Desk::demo(columns, rows).await;
        snapshot("browse", desk.pass(std::time::Duration::from_secs(1)).await);
        desk.keys("/ 'web-1' enter p r").await.until("$15").await.until("peak").await;
        snapshot("type-picker", &desk);
        desk.keys("'m7i.large' enter t a 'Team=payments' enter").await;
        snapshot("tags", &desk);
        desk.keys("esc 2 / 'billing' enter p").await.until("2 staged").await.keys("esc 1").await;
        snapshot("staged", &desk);
        snapshot("review", desk.keys("a").await.until("y apply").await);
        desk.wrote_nothing().keys("y").await.until("✓ change type").await;
        snapshot("progress", &desk);
        snapshot("result", desk.until("esc close").await.until("refreshed just now").await);
        snapshot("history", desk.keys("4").await);
        assert_eq!(desk.type_and_state("web-1"), "m7i.large running");
        assert!(
            desk.instance("web-1").termination_protection
                && desk.sim.stack("billing").unwrap().termination_protection
        );
        assert_eq!(desk.instance("web-1").tags["Team"], "payments");
    }
}

#[tokio::test(start_paused = true)]
async fn menus_and_pages() {
    for (columns, rows) in SIZES {
        let mut desk = Desk::demo(columns, rows).await;
        snapshot("stacks", desk.keys("2").await.until_gone("unknown").await);
        snapshot("help", desk.keys("1 ?").await);
        snapshot("palette", desk.keys("esc : 'prot'").await);
        snapshot("audits", desk.keys("esc f").await.until_gone("unread").await);
        desk.keys("esc / 'name:search-' enter * r 'm7i.large'")
            .await
            .until("$/MONTH")
            .await
            .keys("enter a")
            .await;
        snapshot("review-with-a-risk", desk.until("1 accept").await);
    }
}

#[tokio::test(start_paused = true)]
async fn columns_grow_in_number_with_the_window() {
    let mut desk = Desk::demo(80, 24).await;
    let mut before = 0;
    for width in [80, 110, 140, 190] {
        let screen = desk.resize(width, 40).screen();
        let headings = screen
            .lines()
            .find(|line| line.contains("NAME"))
            .unwrap()
            .split("  ")
            .filter(|it| it.len() > 1)
            .count();
        assert!(headings > before, "no more columns at {width}:\n{screen}");
        before = headings;
    }
    snapshot("browse", desk.resize(250, 32).until_gone("unknown").await);
}

#[tokio::test(start_paused = true)]
async fn a_window_that_is_too_small_says_so_and_takes_no_commands() {
    let mut desk = Desk::open(super::FLEET).await;
    desk.keys("/ 'web-1' enter p a").await.until("y apply").await;
    desk.resize(50, 10).shows("too small: refit needs 60×16, and has 50×10").keys("y").await.wrote_nothing();
    desk.resize(60, 16).shows("y apply");
}

#[tokio::test(start_paused = true)]
async fn the_plain_theme_has_no_colour_and_the_same_words() {
    use ratatui::style::Color;
    let mut screens = Vec::new();
    for theme in ["plain", "terminal", "dark", "light"] {
        let mut desk = Desk::configured(super::FLEET, &format!("console.theme = '{theme}'")).await;
        desk.keys("space p").await;
        let coloured =
            desk.buffer().content.iter().any(|cell| cell.fg != Color::Reset || cell.bg != Color::Reset);
        assert_eq!(coloured, theme != "plain");
        screens.push(desk.screen());
    }
    screens.dedup();
    assert_eq!(screens.len(), 1);
}
