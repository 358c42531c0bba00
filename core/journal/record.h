// What a journal holds: records, each a type, some numbers and some runs of bytes. A state machine
// gives its changes to a RecordSink, and is rebuilt from the same records in the same order.
//
//   sink.Append(kReading, {sensor, value}, {unit});
//
//   const uint64_t sensor = record.Number();
//   const uint64_t value = record.Number();
//   const std::string_view unit = record.Text();
//   if (!record.complete()) return Error::kDamaged;

#ifndef DEJANET_CORE_JOURNAL_RECORD_H_
#define DEJANET_CORE_JOURNAL_RECORD_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/buffer.h"

namespace dejanet {

// A view, whose fields are read in the order of writing.
class Record {
 public:
  // The most that a record's type and size take.
  static constexpr size_t kLongestPrefix = 6;

  // The size of the record that `bytes` begins, or 0 if even that cannot be read.
  static size_t SizeOf(std::string_view bytes);
  // Removes one record from the front of `bytes`. If it is cut short, it is never complete().
  static Record Take(std::string_view& bytes);

  uint8_t type() const { return type_; }
  // Past the end, these two give zero and nothing.
  uint64_t Number();
  std::string_view Text();
  // Whether what was read is exactly what was written.
  bool complete() const { return ok_ && rest_.empty(); }

 private:
  explicit Record(std::string_view bytes);

  std::string_view rest_;
  uint8_t type_ = 0;
  bool ok_ = true;
};

class RecordSink {
 public:
  void Append(uint8_t type, std::initializer_list<uint64_t> numbers,
              std::initializer_list<std::string_view> texts = {});

 protected:
  ~RecordSink() = default;

  // Takes the next piece of an encoded record.
  virtual void Put(std::string_view bytes) = 0;

 private:
  void PutNumber(uint64_t number);
};

// Records in memory, as a copyable value. Record::Take() reads them back.
class RecordBuffer final : public RecordSink {
 public:
  explicit RecordBuffer(Allocator& allocator) : bytes_(allocator) {}

  std::string_view bytes() const { return bytes_.view(); }
  // Memory ran out, so bytes() is of no use.
  bool overflowed() const { return overflowed_; }
  void Clear() {
    bytes_.Clear();
    overflowed_ = false;
  }

 private:
  void Put(std::string_view bytes) override { overflowed_ |= !bytes_.Append(bytes); }

  Buffer bytes_;
  bool overflowed_ = false;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_JOURNAL_RECORD_H_
