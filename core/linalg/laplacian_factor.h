#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "core/linalg/matrix.h"
#include "core/linalg/watch.h"

namespace linserve {

// The approximate Cholesky factor of a weighted graph's Laplacian (Kyng and Sachdeva, 2016).
// Eliminating a vertex would join all its neighbours. This joins them by a random tree with the
// same expected weights, so the graph never gains edges. As a preconditioner it does about as well
// on a chain as on a dense graph. The draws are seeded, so one graph always gives one factor.
class LaplacianFactor {
 public:
  struct Link {
    uint32_t vertex = 0;
    double weight = 0;
  };

  explicit LaplacianFactor(size_t vertices);

  // Adds the edges that are left by eliminating a further vertex with these links. It reorders
  // them.
  void AddStar(std::vector<Link>& links);
  // Comes after the last AddStar.
  void Factor(const Watch& watch);
  // Replaces each column b with an x whose product with the Laplacian is near b.
  void Solve(Coefficients& b) const;

 private:
  void AddEdge(uint32_t a, uint32_t b, double weight);

  std::mt19937_64 random_{0};
  std::vector<uint32_t> order_;           // of elimination
  std::vector<uint32_t> ranks_;           // in that order
  std::vector<std::vector<Link>> links_;  // from each vertex to those eliminated after it
  std::vector<double> tails_;             // room for AddStar

  // For each vertex in order: its neighbours, their shares of its weight, and that weight's
  // inverse.
  std::vector<size_t> starts_ = {0};
  std::vector<uint32_t> neighbors_;
  std::vector<double> shares_;
  std::vector<double> inverse_weights_;
};

}  // namespace linserve
