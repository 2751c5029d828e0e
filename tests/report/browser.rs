//! The page in Chromium. Set `SIGILO_PICTURES` to a folder to keep each page, its screenshots and its PDF.

use std::path::PathBuf;
use std::{env, fs};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::chromium::Chromium;
use crate::samples::{Story, crowded, month, named};
use crate::{Scratch, page_of};

const SECTIONS: [&str; 7] =
    ["machines", "attention", "timeline", "endpoints", "data", "changes", "incidents"];
const ELEMENTS: &str = "html head meta title style body header nav main section article footer div span p a h1 h2 h3 h4 \
    ul li dl dt dd strong small code time bdi mark del ins details summary table caption thead tbody tr th td svg path";
/// A name, a width, a medium and a colour scheme. 688 pixels are what A4 leaves between the margins.
const VIEWS: [(&str, u32, &str, &str); 5] = [
    ("wide", 1200, "screen", "light"),
    ("dark", 1200, "screen", "dark"),
    ("tablet", 760, "screen", "light"),
    ("phone", 320, "screen", "light"),
    ("print", 688, "print", "dark"),
];

#[test]
#[ignore = "needs Chromium; `make test-slow` runs it"]
fn the_page_holds_together_whatever_is_in_it() {
    let markup = "</bdi></code></style>\"'><img src=picture.png onerror=alert(1)><script>alert(1)</script>\u{202e}moc.elpmaxe";
    let cases = [
        ("month", month(), ""),
        ("empty", Story::new(), ""),
        ("long", named(&"Divisão_de_Informação_".repeat(15)), "--since 2h"),
        ("markup", named(markup), "--lang en"),
        ("crowd", crowded(9_999), "--since 1d"),
    ];
    let scratch = Scratch::new();
    let mut browser = Chromium::start(&scratch);
    for (name, story, options) in cases {
        let (file, page) = (format!("{name}.html"), page_of(&story, options));
        keep(&file, || page.clone().into_bytes());
        scratch.write(&file, page);
        let url = format!("file://{}", scratch.path(&file).display());
        browser.open(&url);
        check_structure(&mut browser, name);
        check_views(&mut browser, name, true);
        browser.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)");
        check_views(&mut browser, name, false);

        let requests = browser.named("Network.requestWillBeSent");
        assert_eq!(Vec::from_iter(requests.iter().map(|it| &it["request"]["url"])), [&json!(url)]);
        for method in ["Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown"] {
            assert_eq!(browser.named(method), [&Value::Null; 0], "{name}");
        }
    }
}

fn check_structure(browser: &mut Chromium, name: &str) {
    let sections = browser.evaluate("[...document.querySelectorAll('section')].map(it => it.id)");
    assert_eq!(sections, json!(SECTIONS), "{name}");
    let tags = browser.evaluate("[...new Set([...document.all].map(it => it.localName))]");
    for tag in tags.as_array().unwrap() {
        assert!(ELEMENTS.split_whitespace().any(|known| tag == known), "{name}: {tag}");
    }
    for (what, count) in [
        (
            "event handlers",
            "[...document.all].filter(it => it.getAttributeNames().some(it => /^on/.test(it))).length",
        ),
        (
            "links to nowhere",
            "[...document.links].filter(it => !document.getElementById(it.getAttribute('href').slice(1))).length",
        ),
        (
            "unlabelled parts",
            "document.querySelectorAll('th:not([scope]), table:not(:has(caption)), svg:not([aria-label])').length",
        ),
        ("style sheets refused", "1 - document.styleSheets.length"),
    ] {
        assert_eq!(browser.evaluate(count), 0, "{name}: {what}");
    }
}

fn check_views(browser: &mut Chromium, name: &str, is_folded: bool) {
    // Colours move nothing, and ten thousand open rows take long to lay out.
    let views = VIEWS.into_iter().filter(|view| is_folded || matches!(view.0, "tablet" | "phone"));
    for (view, width, media, scheme) in views {
        let metrics =
            json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        browser.call("Emulation.setDeviceMetricsOverride", metrics);
        let features = json!([{"name": "prefers-color-scheme", "value": scheme}]);
        browser.call("Emulation.setEmulatedMedia", json!({"media": media, "features": features}));
        if is_folded {
            let (method, kind) = match media {
                "print" => ("Page.printToPDF", "pdf"),
                _ => ("Page.captureScreenshot", "png"),
            };
            keep(&format!("{name}-{view}.{kind}"), || {
                let options = json!({"captureBeyondViewport": true, "preferCSSPageSize": true});
                STANDARD.decode(browser.call(method, options)["data"].as_str().unwrap()).unwrap()
            });
        }
        let spilling = "[document.documentElement, ...document.querySelectorAll('.card')]
            .filter(it => it.scrollWidth > it.clientWidth).map(it => it.textContent.slice(0, 60))";
        assert_eq!(browser.evaluate(spilling), json!([]), "{name}, {view}");
    }
}

fn keep(file: &str, contents: impl FnOnce() -> Vec<u8>) {
    if let Some(folder) = env::var_os("SIGILO_PICTURES").map(PathBuf::from) {
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(file), contents()).unwrap();
    }
}
