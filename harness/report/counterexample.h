// What the model checker found, as text and as a page.

#ifndef DEJANET_HARNESS_REPORT_COUNTEREXAMPLE_H_
#define DEJANET_HARNESS_REPORT_COUNTEREXAMPLE_H_

#include <string>

#include "dejanet/model/explore/result.h"
#include "dejanet/model/explore/walk.h"
#include "dejanet/os/terminal.h"

namespace dejanet {

// The numbered steps, each with what it changed.
std::string PathText(const explore::Path& path, const Palette& palette);
// The path, and then the rule and how it was broken.
std::string CounterexampleText(const explore::Counterexample& found, const Palette& palette);
// The counts, and how far they can be trusted.
std::string SearchText(const explore::Result& result);
// "time", say, or empty.
std::string LimitName(explore::Limit limit);

// The steps, and what each changed, as a page.
std::string ReplayedHtml(const explore::Replayed& replayed, const std::string& model);

std::string ReplayedText(const explore::Replayed& replayed, const Palette& palette);

}  // namespace dejanet

#endif  // DEJANET_HARNESS_REPORT_COUNTEREXAMPLE_H_
