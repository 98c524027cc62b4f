# Usage: Rscript fixest.R FOLDER FUNCTION THREADS REPEATS
# Runs feols or fepois on the doubles in the files y, x1, x2, x3, worker and firm, with two-way
# clusters. Prints the median seconds at fixest's defaults, and then the estimates and their errors.
# Those come from a tighter fit, since the defaults give four digits on nearly nested columns.
suppressMessages(library(fixest))
arguments <- commandArgs(trailingOnly = TRUE)
setFixest_nthreads(as.integer(arguments[3]))
setFixest_notes(FALSE)
doubles <- function(name) {
  path <- file.path(arguments[1], name)
  readBin(path, "double", file.size(path) / 8)
}

rows <- as.data.frame(sapply(c("y", "x1", "x2", "x3", "worker", "firm"), doubles, simplify = FALSE))
rows[c("worker", "firm")] <- lapply(rows[c("worker", "firm")], as.integer)
fit_with <- function(...) {
  get(arguments[2])(y ~ x1 + x2 + x3 | worker + firm, rows, cluster = ~ worker + firm, ...)
}
seconds <- replicate(as.integer(arguments[4]), system.time(fit_with())[["elapsed"]])
fit <- fit_with(fixef.tol = 1e-10)
cat(sprintf("%.15g", c(median(seconds), coef(fit), se(fit))))
