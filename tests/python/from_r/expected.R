# Usage, in this folder: ../../../build/envs/r/bin/Rscript expected.R
# Writes panel.csv, a made-up table, and what R finds in it: estimates.csv, fits.csv and fitted.csv.
# bench/run installs that R.
suppressMessages({
  library(fixest)
  library(MASS)
  library(sandwich)
})
setFixest_notes(FALSE)

set.seed(1)
n <- 700
worker <- sample(150, n, replace = TRUE)
firm <- ifelse(runif(n) < 0.7, worker %% 25, sample(25, n, replace = TRUE) - 1) + 1
year <- sample(6, n, replace = TRUE)
effect <- rnorm(150)[worker] + rnorm(25)[firm] / 2 + year / 10
rows <- data.frame(
  worker = paste0("w", worker), firm = paste0("f", firm), year = 2000 + year,
  region = paste0("r", firm %% 12), x = round(rnorm(n) + effect / 2, 3), z = round(runif(n), 3),
  kind = sample(c("a", "b", "c"), n, replace = TRUE), born = 1950 + worker %% 37,
  w = round(runif(n, 0.5, 5), 2), years = round(runif(n, 0.2, 2), 2),
  trials = sample(40, n, replace = TRUE)
)
score <- with(rows, 0.4 * x - 0.5 * z + 0.3 * (kind == "b"))
rows$y <- round(score + effect + rnorm(n) * (1 + rows$z), 3)
rows$count <- rpois(n, rows$years * exp(score + effect / 2 - 0.3))
rows$share <- round(rbinom(n, rows$trials, plogis(score)) / rows$trials, 10)
write.csv(rows, "panel.csv", row.names = FALSE, quote = FALSE)

estimates <- fits <- NULL
fitted_values <- list()
record <- function(case, fit, covariance = vcov(fit), theta = NA) {
  feature <- sub("^kind", "kind=", sub("(Intercept)", "(intercept)", names(coef(fit)), fixed = TRUE))
  estimates <<- rbind(estimates, data.frame(
    case, feature, estimate = coef(fit), std_error = sqrt(diag(covariance))
  ))
  absorbs <- inherits(fit, "fixest")
  fits <<- rbind(fits, data.frame(
    case, observations = nobs(fit), theta, aic = if (absorbs) NA else AIC(fit),
    log_likelihood = if (absorbs) NA else c(logLik(fit)), deviance = if (absorbs) NA else deviance(fit)
  ))
}

exact <- glm.control(epsilon = 1e-13, maxit = 200)
fit <- glm(share ~ x + z + kind, binomial, rows, weights = trials, control = exact)
record("binomial", fit)
record("binomial, default errors", fit, vcovHC(fit, "HC2"))
record("binomial, clustered", fit, vcovCL(fit, ~firm, type = "HC1"))
fitted_values$binomial <- fitted(fit)
record("binomial, offset", glm(share ~ x + kind + offset(z), binomial, rows, weights = trials, control = exact))

fit <- glm.nb(count ~ x + z + kind + offset(log(years)), rows, control = exact)
record("negative binomial", fit, theta = fit$theta)
record("negative binomial, default errors", fit, vcovHC(fit, "HC2"), fit$theta)
fitted_values$`negative binomial` <- fitted(fit)
fit <- glm.nb(count ~ x + kind + offset(z), rows, control = exact)
record("negative binomial, offset", fit, theta = fit$theta)
fit <- glm(count ~ x + z + kind, negative.binomial(2), rows, control = exact)
record("negative binomial, given theta", fit, vcov(fit, dispersion = 1), 2)

least_squares <- function(...) feols(..., data = rows, fixef.tol = 1e-11)
poisson <- function(...) fepois(..., data = rows, fixef.tol = 1e-11, glm.tol = 1e-12, glm.iter = 100)
two <- y ~ x + z + kind | worker + firm
record("two ways, nothing absorbed", least_squares(y ~ x + z + kind, cluster = ~ firm + worker))
record("one absorbed", least_squares(y ~ x + z + kind | worker, vcov = "iid"))
record("two absorbed", least_squares(two, vcov = "iid"))
record("two absorbed, default errors", least_squares(two, vcov = "hetero"))
record("two absorbed, clustered", least_squares(two, cluster = ~worker))
record("two absorbed, nested in clusters", least_squares(two, cluster = ~region))
record("two absorbed, two ways", least_squares(two, cluster = ~ worker + firm))
record("two absorbed, weighted", least_squares(two, cluster = ~firm, weights = ~w))
record("three absorbed", least_squares(y ~ x + z + kind | worker + firm + year, cluster = ~firm))
record("poisson, one absorbed", poisson(count ~ x + z + kind | worker, vcov = "hetero"))
two <- count ~ x + z + kind | worker + firm
record("poisson, two ways", poisson(two, offset = ~ log(years), cluster = ~ worker + firm))
record("poisson, weighted", poisson(two, weights = ~w, cluster = ~worker))

write.csv(estimates, "estimates.csv", row.names = FALSE)
write.csv(fits, "fits.csv", row.names = FALSE)
write.csv(head(as.data.frame(fitted_values, check.names = FALSE), 20), "fitted.csv", row.names = FALSE)
