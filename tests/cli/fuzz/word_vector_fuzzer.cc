// Any bytes give either a Failure or words that are text, with finite vectors of one length.

#include <cmath>

#include "client/cli/shared_names.h"
#include "files/read/word_vector_reader.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"
#include "tests/cli/fuzz/memory_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  namespace cli = linserve::cli;
  try {
    cli::WordVectorReader reader(cli::MemoryFile(bytes, size), size_t{4} << size % 8);
    while (const std::optional<cli::WordVectors> chunk = reader.Next()) {
      cli::Require(chunk->values.size() == chunk->words.size() * chunk->dimension);
      for (const float value : chunk->values) cli::Require(std::isfinite(value));
      for (const std::string& word : chunk->words) cli::Require(cli::IsText(word));
    }
  } catch (const cli::Failure& failure) {
    cli::Require(cli::Printable(failure.what(), "\n") == failure.what());
  }
  return 0;
}
