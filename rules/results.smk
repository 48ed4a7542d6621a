# Scores to tables and the report.


# The summary, the comparison with the papers, and the page.
use rule job as report with:
    wildcard_constraints:
        stage="report",
    resources:
        **needs(2000),


rule results:
    """Copies the above to fixed names."""
    input:
        lambda _: map(str, after_preparation(controller.before_results)),
    output:
        "results/summary.csv",
        "results/report.html",
    log:
        "logs/results/results.log",
    localrule: True
    params:
        **launch("results"),
    message:
        "results: summary.csv and report.html"
    shell:
        WORK
