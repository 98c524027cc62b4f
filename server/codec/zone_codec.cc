#include "server/codec/zone_codec.h"

#include <memory>
#include <utility>

#include "core/data/spelling.h"
#include "server/codec/repeated.h"

namespace linserve::server {

void EncodeZones(const Schema& inputs, ZoneTables* tables) {
  for (size_t column = 0; column < inputs.size(); ++column) {
    if (!inputs[column].zone) continue;
    storage::v1::TimeZone* table = tables->Add();
    table->set_column(column);
    Fill(inputs[column].zone->changes, table->mutable_changes());
    Fill(inputs[column].zone->offsets, table->mutable_offsets());
  }
}

absl::Status DecodeZones(const ZoneTables& tables, const v1::Schema& schema, Schema* inputs) {
  for (const storage::v1::TimeZone& table : tables) {
    InputColumn* input = table.column() < inputs->size() ? &(*inputs)[table.column()] : nullptr;
    if (input == nullptr || input->type != ColumnType::kTimestamp || input->zone) {
      return InvalidArgument("time_zones has column {}, which is repeated or is no timestamp",
                             table.column());
    }
    TimeZone zone{.name = schema.inputs(static_cast<int>(table.column())).time_zone(),
                  .changes = ToVector(table.changes()),
                  .offsets = ToVector(table.offsets())};
    if (!zone.IsSound()) {
      return InvalidArgument(
          "the time zone of column {} needs a name, rising changes and one more offset than those",
          Quoted(input->name));
    }
    input->zone = std::make_shared<const TimeZone>(std::move(zone));
  }
  for (int column = 0; column < schema.inputs_size(); ++column) {
    if (schema.inputs(column).time_zone().empty() || (*inputs)[column].zone) continue;
    return InvalidArgument("column {} names a time zone that time_zones lacks",
                           Quoted((*inputs)[column].name));
  }
  return absl::OkStatus();
}

}  // namespace linserve::server
