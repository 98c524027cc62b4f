# Usage: Rscript cv_glmnet.R FOLDER FAMILY ROWS
# Runs cv.glmnet on the doubles in the files x, y and lambdas. Prints the seconds, and writes the
# path to the file coefficients: for each output and then each lambda, the intercept and the rest.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
path <- function(name) file.path(arguments[1], name)
doubles <- function(name) readBin(path(name), "double", file.size(path(name)) / 8)

x <- matrix(doubles("x"), nrow = as.integer(arguments[3]))
y <- doubles("y")
lambdas <- doubles("lambdas")
set.seed(0)
seconds <- system.time(
  found <- cv.glmnet(x, y, family = arguments[2], lambda = lambdas, nfolds = 5, standardize = FALSE)
)[["elapsed"]]
outputs <- coef(found$glmnet.fit)
writeBin(unlist(lapply(c(outputs), as.vector), use.names = FALSE), path("coefficients"))
cat(seconds)
