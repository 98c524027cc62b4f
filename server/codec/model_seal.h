#pragma once

#include <string>

#include "linserve/storage/v1/model.pb.h"
#include "server/codec/model_file.h"

// Keeps a JSON document that has been edited from passing for the model that was trained.

namespace linserve::server {

// A digest of the parts that decide predictions. It survives another program's JSON writer.
std::string SealOf(const storage::v1::Model& model);

// Whether a document's record of training may be of other numbers than it now has. `model` is what
// it decodes to.
bool WasEdited(const storage::v1::PortableModel& document, const Model& model);

// Leaves what predicts and the tags, and removes all that tells of a fit.
void ForgetTraining(StoredModel& stored);

}  // namespace linserve::server
