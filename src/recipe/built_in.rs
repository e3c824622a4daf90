//! The recipes in `configs/`, which are compiled in.

use std::sync::LazyLock;

use toml::Table;

macro_rules! include_recipes {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../configs/", $name, ".toml")))),*] };
}

/// The name and text of each built-in recipe. `base` comes first, and is not listed in messages.
const TEXTS: &[(&str, &str)] = include_recipes!(
    "base",
    "inflection",
    "g2p",
    "string",
    "analysis",
    "voting",
    "weighted-voting",
    "bagging",
    "bagging-100",
    "yu2020-inflection",
    "yu2020-g2p",
    "single",
    "completion",
    "distilled"
);

/// Each recipe's table, by its name.
pub static BUILT_IN_RECIPES: LazyLock<Table> = LazyLock::new(|| {
    let parse = |text: &str| text.parse::<Table>().expect("a built-in recipe is valid TOML");
    TEXTS.iter().map(|&(name, text)| (name.into(), parse(text).into())).collect()
});

pub fn list_built_in_names() -> String {
    TEXTS[1..].iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
}
