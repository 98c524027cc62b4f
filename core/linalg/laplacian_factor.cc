#include "core/linalg/laplacian_factor.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/shuffle.h"

namespace linserve {
namespace {

// Leaves one link for each vertex that has any weight.
void JoinLinks(std::vector<LaplacianFactor::Link>& links) {
  std::ranges::sort(links, {}, &LaplacianFactor::Link::vertex);
  size_t kept = 0;
  for (const LaplacianFactor::Link link : links) {
    if (kept > 0 && links[kept - 1].vertex == link.vertex) {
      links[kept - 1].weight += link.weight;
    } else if (link.weight > 0) {
      links[kept++] = link;
    }
  }
  links.resize(kept);
}

}  // namespace

LaplacianFactor::LaplacianFactor(size_t vertices)
    : order_(vertices), ranks_(vertices), links_(vertices) {
  std::iota(order_.begin(), order_.end(), 0);
  ShufflePortably(order_, random_);
  for (uint32_t rank = 0; rank < vertices; ++rank) ranks_[order_[rank]] = rank;
}

void LaplacianFactor::AddEdge(uint32_t a, uint32_t b, double weight) {
  if (ranks_[a] > ranks_[b]) std::swap(a, b);
  std::vector<Link>& links = links_[a];
  if (links.size() >= 32 && links.size() == links.capacity()) {
    JoinLinks(links);
    links.reserve(2 * links.size());
  }
  links.push_back({b, weight});
}

// From the lightest link up, each is joined to a heavier one, drawn in proportion to its weight.
void LaplacianFactor::AddStar(std::vector<Link>& links) {
  JoinLinks(links);
  if (links.size() < 2) return;
  std::ranges::sort(links, {}, &Link::weight);
  tails_.assign(links.size() + 1, 0);  // the weight from each link on
  for (size_t i = links.size(); i-- > 0;) tails_[i] = tails_[i + 1] + links[i].weight;
  for (size_t i = 0; i + 1 < links.size(); ++i) {
    const double draw = static_cast<double>(random_() >> 11) * 0x1p-53 * tails_[i + 1];
    const auto after = std::lower_bound(tails_.begin() + i + 2, tails_.end(), draw, std::greater());
    AddEdge(links[i].vertex, links[after - tails_.begin() - 1].vertex,
            links[i].weight * (tails_[i + 1] / tails_[0]));
  }
}

void LaplacianFactor::Factor(const Watch& watch) {
  for (size_t rank = 0; rank < order_.size(); ++rank) {
    if (rank % 64 == 0 && watch.Cancelled()) return;
    std::vector<Link> links = std::move(links_[order_[rank]]);
    AddStar(links);
    double total = 0;
    for (const Link& link : links) total += link.weight;
    for (const Link& link : links) {
      neighbors_.push_back(link.vertex);
      shares_.push_back(link.weight / total);
    }
    starts_.push_back(neighbors_.size());
    // The last vertex of each connected part has no links, and is held at zero.
    inverse_weights_.push_back(total > 0 ? 1 / total : 0);
  }
}

void LaplacianFactor::Solve(Coefficients& b) const {
  const auto apply = [&](size_t rank, auto kernel, double* from, double* to) {
    kernel(neighbors_.data() + starts_[rank], shares_.data() + starts_[rank],
           starts_[rank + 1] - starts_[rank], from, b.cols(), to);
  };
  for (size_t rank = 0; rank < inverse_weights_.size(); ++rank) {
    apply(rank, kernels::ScatterRows, &b(order_[rank], 0), b.data());
    b.row(order_[rank]) *= inverse_weights_[rank];
  }
  for (size_t rank = inverse_weights_.size(); rank-- > 0;)
    apply(rank, kernels::GatherRows, b.data(), &b(order_[rank], 0));
}

}  // namespace linserve
