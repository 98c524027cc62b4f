#pragma once

#include <random>

#include <google/protobuf/message.h>

namespace linserve::server {

// Changes one field anywhere in a message: it sets a number to a neighbour or an extreme, swaps a
// text or a kind, or adds, drops, repeats or reorders entries. Each kind of field is as likely as
// any other, so that long lists of coefficients do not crowd out the indices and sizes.
void MutateStructure(google::protobuf::Message& message, std::mt19937_64& random);

}  // namespace linserve::server
