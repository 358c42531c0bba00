#include "dejanet/core/layers/http_head.h"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <stdexcept>
#include <variant>

#include "absl/strings/ascii.h"

namespace dejanet {

namespace http = boost::beast::http;

struct HttpHead::Parser {
  using Request = http::request_parser<http::empty_body>;
  using Response = http::response_parser<http::empty_body>;

  std::variant<Request, Response> either;
};

HttpHead::HttpHead(Kind kind) : parser_(std::make_unique<Parser>()) {
  if (kind == Kind::kResponse) parser_->either.emplace<Parser::Response>();
  std::visit(
      [](auto& parser) {
        parser.header_limit(2 * kLargest);  // Feed() applies the real one.
        parser.skip(true);                  // No body follows.
      },
      parser_->either);
}

HttpHead::~HttpHead() = default;

size_t HttpHead::Feed(std::string_view bytes) {
  bytes = bytes.substr(0, kLargest - size_);
  if (bytes.empty() || stage_ != Stage::kIncomplete) return 0;
  // Beast would wait for eight bytes, and a peer that speaks plain MQTT may send only four.
  if (size_ == 0 && !absl::ascii_isupper(bytes.front())) {
    stage_ = Stage::kMalformed;
    return bytes.size();
  }
  size_ += bytes.size();
  unparsed_ += bytes;
  boost::beast::error_code error;
  const auto parse = [&](auto& parser) {
    unparsed_.erase(0, parser.put(boost::asio::buffer(unparsed_), error));
    return parser.is_header_done();
  };
  try {
    if (std::visit(parse, parser_->either) && !error) {
      stage_ = Stage::kComplete;
      return bytes.size() - unparsed_.size();
    }
  } catch (const std::length_error&) {  // Beast's answer to a long field that is folded over lines.
    error = http::error::bad_obs_fold;
  }
  if (error && error != http::error::need_more) {
    stage_ = Stage::kMalformed;
  } else if (size_ == kLargest) {
    stage_ = Stage::kTooLarge;
  }
  return bytes.size();
}

bool HttpHead::IsHttp11Get() const {
  const auto& request = std::get<Parser::Request>(parser_->either).get();
  return request.method() == http::verb::get && request.version() == 11;
}

int HttpHead::status() const {
  return static_cast<int>(std::get<Parser::Response>(parser_->either).get().result_int());
}

std::string HttpHead::Field(std::string_view name) const {
  const http::fields& fields = std::visit(
      [](const auto& parser) -> const http::fields& { return parser.get(); }, parser_->either);
  std::string joined;
  for (auto [each, end] = fields.equal_range({name.data(), name.size()}); each != end; ++each) {
    joined.append(joined.empty() ? "" : ",").append(each->value().data(), each->value().size());
  }
  return joined;
}

}  // namespace dejanet
