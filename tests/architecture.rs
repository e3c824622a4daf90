//! Checks the import order that `docs/architecture.md` describes.

use std::fs;
use std::path::Path;

/// A module may import only those before it.
const LAYERS: [&str; 23] = [
    "rng",
    "cancellation",
    "atomic_file",
    "task",
    "io",
    "dataset",
    "align",
    "augment",
    "eval",
    "nn",
    "ensemble",
    "model",
    "device",
    "history",
    "progress",
    "train",
    "recipe",
    "store",
    "error",
    "inference",
    "selftrain",
    "commands",
    "cli",
];

/// Test code may import any module.
fn is_test_file(path: &Path) -> bool {
    let has_test_name = ["tests.rs", "contract.rs", "gpu_contract.rs"].iter().any(|name| path.ends_with(name));
    has_test_name || path.iter().any(|component| component == "tests")
}

#[test]
fn modules_import_only_from_earlier_layers() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut import_count, mut violations) = (0, Vec::new());
    for path in glob::glob(root.join("**/*.rs").to_str().unwrap()).unwrap().map(Result::unwrap) {
        let relative_path = path.strip_prefix(&root).unwrap();
        let module = relative_path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if ["lib", "main"].contains(&module) || is_test_file(relative_path) {
            continue;
        }
        let layer = LAYERS.iter().position(|&name| name == module).unwrap_or_else(|| panic!("{module} has no layer"));
        let source = fs::read_to_string(&path).unwrap();
        for import in source.split("mod tests {").next().unwrap().split("crate::").skip(1) {
            let imported =
                import.split(|character: char| !character.is_alphanumeric() && character != '_').next().unwrap();
            import_count += 1;
            if !LAYERS[..=layer].contains(&imported) {
                violations.push(format!("{} imports crate::{imported}", relative_path.display()));
            }
        }
    }
    assert!(import_count > 100 && violations.is_empty(), "{violations:#?}");
}
