# Usage: Rscript bam.R FOLDER THREADS
# Fits a curve for each number and a level for each category to the file train.csv, whose target is
# y. Prints the seconds that took, and the log loss on test.csv.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) read.csv(file.path(arguments[1], name), stringsAsFactors = TRUE)
train <- read("train.csv")
test <- read("test.csv")

inputs <- setdiff(names(train), "y")
terms <- ifelse(sapply(train[inputs], is.factor), inputs, sprintf("s(%s)", inputs))
seconds <- system.time(
  fit <- bam(reformulate(terms, "y"), binomial, train, discrete = TRUE,
             nthreads = as.integer(arguments[2]))
)[["elapsed"]]
p <- predict(fit, test, type = "response")
cat(seconds, -mean(log(ifelse(as.integer(test$y) == 2, p, 1 - p))))
