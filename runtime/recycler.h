// How the prepared kernels get by without allocating: they run the code of the plain calls, and keep what it frees.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

namespace nearkit::detail {

/// While a thread uses a recycler, each Storage and Vector that it constructs, and each temporary of a kernel, is tied
/// to that for all its memory. So the recycler has to outlive them, and serves one thread at a time.
class Recycler {
 public:
  /// What several recyclers may take from the system together, or 0 for no limit.
  struct Budget {
    int64_t limit = 0;
    std::atomic<int64_t> used = 0;
  };

  /// Makes a recycler, or none, this thread's for as long as it lives.
  class Use {
   public:
    explicit Use(Recycler* recycler) : outer_(std::exchange(current_, recycler)) {}
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() { current_ = outer_; }

   private:
    Recycler* outer_;
  };

  explicit Recycler(Budget& budget) : budget_(budget) {}
  Recycler(const Recycler&) = delete;
  Recycler& operator=(const Recycler&) = delete;
  ~Recycler();

  static Recycler* current() { return current_; }

  /// On a cache line's boundary. Throws when that would go over the budget.
  void* take(size_t bytes);
  void give_back(void* memory, size_t bytes) noexcept;

 private:
  static constexpr size_t kSizes = 256;
  static inline thread_local Recycler* current_ = nullptr;

  Budget& budget_;
  std::array<void*, kSizes> spare_{};  // For each size, a list of blocks. Each begins with a pointer to the next.
};

template <class T>
struct RecyclingAllocator {
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;

  Recycler* recycler = Recycler::current();

  RecyclingAllocator() = default;
  template <class U>
  RecyclingAllocator(const RecyclingAllocator<U>& other) : recycler(other.recycler) {}

  [[nodiscard]] RecyclingAllocator select_on_container_copy_construction() const { return {}; }
  bool operator==(const RecyclingAllocator&) const = default;

  T* allocate(size_t count) {
    return recycler != nullptr ? static_cast<T*>(recycler->take(count * sizeof(T)))
                               : std::allocator<T>().allocate(count);
  }
  void deallocate(T* memory, size_t count) noexcept {
    recycler != nullptr ? recycler->give_back(memory, count * sizeof(T))
                        : std::allocator<T>().deallocate(memory, count);
  }
};

/// In place of std::vector, in code that a prepared kernel runs.
template <class T>
using Vector = std::vector<T, RecyclingAllocator<T>>;

}  // namespace nearkit::detail
