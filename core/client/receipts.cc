#include "dejanet/core/client/receipts.h"

namespace dejanet::mqtt {

bool Receipts::Add(const Receipt& receipt) {
  const bool open = receipt.qos == Qos::kExactlyOnce && !receipt.acknowledged;
  if (open && !open_qos2_.Insert(receipt.packet_id)) return false;
  if (receipts_.PushBack(receipt)) return true;
  if (open) open_qos2_.Erase(receipt.packet_id);
  return false;
}

size_t Receipts::IndexOf(uint16_t packet_id, bool only_qos2) const {
  size_t index = 0;
  for (; index < receipts_.size(); ++index) {
    const Receipt& each = receipts_[index];
    if (each.packet_id == packet_id && !each.acknowledged &&
        (!only_qos2 || each.qos == Qos::kExactlyOnce)) {
      break;
    }
  }
  return index;
}

void Receipts::Renew(uint16_t packet_id) {
  const size_t index = IndexOf(packet_id, /*only_qos2=*/true);
  receipts_.Erase(index);
  earlier_ -= index < earlier_ ? 1 : 0;
  (void)receipts_.PushBack({packet_id, Qos::kExactlyOnce});  // Into the room just made.
}

const Receipts::Receipt* Receipts::Find(uint16_t packet_id) const {
  const size_t index = IndexOf(packet_id, /*only_qos2=*/false);
  return index < receipts_.size() ? &receipts_[index] : nullptr;
}

void Receipts::Acknowledge(uint16_t packet_id) {
  const size_t index = IndexOf(packet_id, /*only_qos2=*/false);
  receipts_[index].acknowledged = true;
  if (receipts_[index].qos == Qos::kExactlyOnce) open_qos2_.Erase(packet_id);
  if (index >= earlier_) return;
  receipts_.Erase(index);
  --earlier_;
}

std::optional<Receipts::Receipt> Receipts::TakeAnswer() {
  if (unanswered() == 0 || !receipts_[earlier_].acknowledged) return std::nullopt;
  const Receipt receipt = receipts_[earlier_];
  receipts_.Erase(earlier_);
  return receipt;
}

void Receipts::OnDisconnected() {
  // One whole turn of the ring, which needs no memory.
  for (size_t left = receipts_.size(); left > 0; --left) {
    const Receipt receipt = receipts_.front();
    receipts_.PopFront();
    if (!receipt.acknowledged) (void)receipts_.PushBack(receipt);
  }
  earlier_ = static_cast<uint32_t>(receipts_.size());
}

void Receipts::Orphan(uint16_t packet_id) {
  for (size_t i = 0; i < earlier_; ++i) {
    if (packet_id != 0 && receipts_[i].packet_id != packet_id) continue;
    if (receipts_[i].qos == Qos::kExactlyOnce) open_qos2_.Erase(receipts_[i].packet_id);
    receipts_[i].qos = Qos::kAtMostOnce;
  }
}

void Receipts::Encode(StateEncoder& out) const {
  out.Add(earlier_, receipts_.size());
  for (size_t i = 0; i < receipts_.size(); ++i) {
    out.Add(receipts_[i].packet_id, receipts_[i].qos, receipts_[i].acknowledged);
  }
}

}  // namespace dejanet::mqtt
