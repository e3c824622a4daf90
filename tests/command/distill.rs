//! `wordchoir distill`

use crate::{TestDirectory, read_files};

const SMALL_RECIPE: &str =
    "--set labelling.items=1500 --set member.steps=300 --set member.hidden=40 --set member.rate=0.02";

#[test]
fn distilled_run_approaches_teacher_accuracy_and_resumes() {
    let directory = TestDirectory::new();
    for (task, dev) in [("inflection", ""), ("g2p", "--dev g2p-test.tsv")] {
        let train = format!("train --train {task}-train.tsv {dev} --config small.toml --set rounds=0");
        directory.run(&format!("{train} --set member.steps=400 --out {task}"));
        let distill = format!("distill {task} --out {task}-small {SMALL_RECIPE}");
        assert!(directory.run(&distill).0.contains("Expected accuracy"));
        let accuracy =
            |run: &str| directory.evaluate_run(run, &format!("{task}-test.tsv"))["accuracy"].as_f64().unwrap();
        let (teacher, student) = (accuracy(task), accuracy(&format!("{task}-small")));
        assert!(student >= teacher - 15.0, "{student} against {teacher}");
        assert!(directory.run(&distill).1.contains("already finished"));
        directory.run(&format!("report {task}-small"));

        let before = read_files(&directory.get_path(task));
        directory.assert_fails(&format!("distill {task} --out {task} {SMALL_RECIPE}"), "holds another run");
        assert!(read_files(&directory.get_path(task)) == before);
        directory.run(&format!("{train} --set member.steps=2 --out {task}-other"));
        directory.assert_fails(&format!("distill {task}-other --out {task}-small {SMALL_RECIPE}"), "another teacher");
    }
}
