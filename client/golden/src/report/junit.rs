use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use crate::{CaseResult, Error, Outcome, Report};

pub(super) fn xml(report: &Report) -> Result<String, Error> {
    let name = report.suite.display().to_string();
    let test_case = |case: &CaseResult| {
        let mut status = match case.outcome {
            Outcome::Passed | Outcome::Updated => TestCaseStatus::success(),
            Outcome::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Outcome::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        if let Some(first) = case.problems.first() {
            status.set_message(first.as_str()).set_description(case.problems.join("\n"));
        }
        let mut test_case = TestCase::new(case.name.as_str(), status);
        test_case.set_classname(name.as_str()).set_time(case.time);
        test_case
    };
    let mut suite = TestSuite::new(name.as_str());
    suite.set_time(report.time).add_test_cases(report.cases.iter().map(test_case));
    quick_junit::Report::new("oriel golden").set_time(report.time).add_test_suite(suite).to_string().map_err(Error::new)
}
