# Makes the comment that opens a header its description.
1s|^// |/// @file\n/// |
1,/^#pragma once/s|^//( \|$)|///\1|
