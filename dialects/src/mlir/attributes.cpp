// What MLIR's C API does not tell of attributes: properties, wide numbers, constant data, and their expanded size.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/IntegerSet.h"

using namespace mlir;

// Identity is the address of something that no text or data describes.
enum class Part : uint8_t { Text, Data, Distinct, Identity };
using TakePart = void (*)(void *sink, Part, MlirStringRef);
using TakeElement = void (*)(void *sink, uint64_t position, const uint64_t *words);

namespace {
std::optional<APInt> numberIn(MlirAttribute attribute) {
  if (auto number = dyn_cast<FloatAttr>(unwrap(attribute)))
    return number.getValue().bitcastToAPInt();
  auto number = dyn_cast<IntegerAttr>(unwrap(attribute));
  return number ? std::optional(number.getValue()) : std::nullopt;
}

MlirStringRef bytesOf(ArrayRef<char> data) { return {data.data(), data.size()}; }

// Only the values that are stored: one of a splat.
void eachValue(DenseElementsAttr dense, int64_t count, function_ref<void(int64_t, const APInt &)> take) {
  bool isFloat = isa<FloatType>(dense.getElementType());
  for (int64_t at = 0; at < count; ++at)
    take(at, isFloat ? (*(dense.value_begin<APFloat>() + at)).bitcastToAPInt() : *(dense.value_begin<APInt>() + at));
}

// How long attributes and types are when printed without aliases. MLIR stores each once, however often it is used.
struct Expansion {
  static constexpr unsigned maxDepth = 2000;
  static constexpr uint64_t perNode = 4, endless = uint64_t(1) << 50;
  DenseMap<const void *, uint64_t> sizes;
  // What they take when each is counted once.
  uint64_t stored = 0;

  static uint64_t textIn(Attribute attribute) {
    if (auto text = dyn_cast<StringAttr>(attribute))
      return text.size();
    if (auto opaque = dyn_cast<OpaqueAttr>(attribute))
      return opaque.getAttrData().size();
    if (auto array = dyn_cast<DenseArrayAttr>(attribute))
      return array.getRawData().size();
    auto dense = dyn_cast<DenseIntOrFPElementsAttr>(attribute);
    return dense ? dense.getRawData().size() : 0;
  }

  uint64_t remembered(const void *key, uint64_t own, unsigned depth, function_ref<uint64_t()> ofParts) {
    if (depth > maxDepth)
      return endless;
    // A recursive type meets itself with this size.
    auto [entry, isNew] = sizes.try_emplace(key, perNode + own);
    if (!isNew)
      return entry->second;
    stored += perNode + own;
    uint64_t size = std::min(perNode + own + ofParts(), endless);
    return sizes[key] = size;
  }

  template <typename T> uint64_t ofParts(T whole, unsigned depth) {
    uint64_t sum = 0;
    auto add = [&](auto part) { sum = std::min(sum + of(part, depth + 1), endless); };
    whole.walkImmediateSubElements([&](Attribute part) { add(part); }, [&](Type part) { add(part); });
    return sum;
  }

  uint64_t of(Type type, unsigned depth) {
    auto opaque = dyn_cast<OpaqueType>(type);
    uint64_t own = opaque ? opaque.getTypeData().size() : 0;
    return remembered(type.getAsOpaquePointer(), own, depth, [&] { return ofParts(type, depth); });
  }

  // A long sum is deep, and the reader of expressions does not mind that.
  uint64_t of(AffineExpr expr) {
    return remembered(expr.getAsOpaquePointer(), 0, 0, [&] {
      auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
      return binary ? of(binary.getLHS()) + of(binary.getRHS()) : 0;
    });
  }

  uint64_t of(Attribute attribute, unsigned depth) {
    return remembered(attribute.getAsOpaquePointer(), textIn(attribute), depth, [&] {
      ArrayRef<AffineExpr> expressions;
      if (auto map = dyn_cast<AffineMapAttr>(attribute))
        expressions = map.getValue().getResults();
      else if (auto set = dyn_cast<IntegerSetAttr>(attribute))
        expressions = set.getValue().getConstraints();
      uint64_t sum = ofParts(attribute, depth);
      for (AffineExpr expr : expressions)
        sum = std::min(sum + of(expr), endless);
      return sum;
    });
  }
};
} // namespace

extern "C" {

// With the properties that are no attributes, such as those of an unregistered operation.
MlirAttribute cgra_tv_attributes(MlirOperation operation) {
  Operation *op = unwrap(operation);
  NamedAttrList all(op->getAttrDictionary());
  auto add = [&](StringRef name, Attribute property) {
    if (Attribute hidden = op->getRawDictionaryAttrs().get(name))
      all.set(("discardable " + name).str(), hidden);
    all.set(name, property);
  };
  Attribute properties = op->getPropertiesStorageSize() ? op->getPropertiesAsAttribute() : Attribute();
  if (auto named = dyn_cast_or_null<DictionaryAttr>(properties))
    for (NamedAttribute property : named)
      add(property.getName(), property.getValue());
  else if (properties)
    add("properties", properties);
  return wrap(Attribute(all.getDictionary(op->getContext())));
}

// 0 for an attribute that is no number.
uint32_t cgra_tv_number_width(MlirAttribute attribute) {
  auto number = numberIn(attribute);
  return number ? number->getBitWidth() : 0;
}

uint64_t cgra_tv_number_word(MlirAttribute attribute, uint32_t low) {
  return numberIn(attribute)->lshr(low).zextOrTrunc(64).getZExtValue();
}

// All that tells an attribute from another. The command line's flags for eliding constants have no part in it.
void cgra_tv_spell(MlirAttribute raw, TakePart take, void *sink) {
  Attribute attribute = unwrap(raw);
  std::string text;
  llvm::raw_string_ostream stream(text);
  AsmState state(attribute.getContext(), OpPrintingFlags().elideLargeElementsAttrs(INT64_MAX).useLocalScope());
  // A resource's key changes from one parse to the next.
  if (isa<DenseIntOrFPElementsAttr, DenseResourceElementsAttr>(attribute)) {
    stream << (isa<DenseResourceElementsAttr>(attribute) ? "dense_resource : " : "dense : ");
    cast<TypedAttr>(attribute).getType().print(stream, state);
  } else {
    attribute.print(stream, state);
  }
  take(sink, Part::Text, wrap(StringRef(text)));
  if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(attribute))
    take(sink, Part::Data, bytesOf(dense.getRawData()));
  attribute.walk([&](Attribute part) {
    MlirStringRef address = {static_cast<const char *>(part.getAsOpaquePointer()), 0};
    if (isa<DistinctAttr>(part))
      take(sink, Part::Distinct, address);
    else if (auto resource = dyn_cast<DenseResourceElementsAttr>(part)) {
      AsmResourceBlob *blob = resource.getRawHandle().getBlob();
      take(sink, blob ? Part::Data : Part::Identity, blob ? bytesOf(blob->getData()) : address);
    }
  });
}

// 0 unless it is a dense, sparse or resource constant of numbers that can be read.
uint32_t cgra_tv_elements_width(MlirAttribute attribute) {
  if (!isa<DenseIntOrFPElementsAttr, SparseElementsAttr, DenseResourceElementsAttr>(unwrap(attribute)))
    return 0;
  ShapedType type = cast<ElementsAttr>(unwrap(attribute)).getShapedType();
  Type element = type.getElementType();
  if (!element.isIntOrIndexOrFloat() || !type.hasStaticShape())
    return 0;
  uint32_t width = element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
  auto resource = dyn_cast<DenseResourceElementsAttr>(unwrap(attribute));
  if (!resource)
    return width;
  // Only these widths have a settled layout in a blob.
  AsmResourceBlob *blob = resource.getRawHandle().getBlob();
  if (!blob || !llvm::is_contained({1u, 8u, 16u, 32u, 64u}, width))
    return 0;
  size_t stride = (width + 7) / 8, size = blob->getData().size();
  bool areBits = width > 1 || llvm::all_of(blob->getData(), [](char byte) { return byte == 0 || byte == 1; });
  return areBits && size % stride == 0 && int64_t(size / stride) == type.getNumElements() ? width : 0;
}

// Of an attribute that has such a width.
void cgra_tv_elements(MlirAttribute attribute, TakeElement take, void *sink) {
  if (auto dense = dyn_cast<DenseElementsAttr>(unwrap(attribute))) {
    int64_t count = dense.isSplat() ? 1 : dense.getNumElements();
    eachValue(dense, count, [&](int64_t at, const APInt &value) { take(sink, at, value.getRawData()); });
  } else if (auto sparse = dyn_cast<SparseElementsAttr>(unwrap(attribute))) {
    // One row of subscripts for each value.
    auto subscript = sparse.getIndices().value_begin<uint64_t>();
    eachValue(sparse.getValues(), sparse.getValues().getNumElements(), [&](int64_t, const APInt &value) {
      uint64_t position = 0;
      for (int64_t extent : sparse.getType().getShape())
        position = position * extent + *subscript++;
      take(sink, position, value.getRawData());
    });
  } else {
    ArrayRef<char> data = cast<DenseResourceElementsAttr>(unwrap(attribute)).getRawHandle().getBlob()->getData();
    size_t stride = (cgra_tv_elements_width(attribute) + 7) / 8;
    for (size_t at = 0; at < data.size() / stride; ++at) {
      uint64_t word = 0;
      memcpy(&word, &data[at * stride], stride);
      take(sink, at, &word);
    }
  }
}

// The op at which the attributes and types pass `least` bytes and `factor` times their stored size, if there is one.
MlirOperation cgra_tv_first_oversized(MlirOperation root, uint64_t least, uint64_t factor) {
  Expansion expansion;
  std::vector<std::pair<Operation *, uint64_t>> totals;
  uint64_t total = 0;
  auto add = [&](auto part) { total = std::min(total + expansion.of(part, 0), Expansion::endless); };
  auto addAttributes = [&](Operation *op) {
    // The line that an op takes in a file.
    expansion.stored += 40;
    // Ops that hold one constant share our copy of it.
    for (NamedAttribute named : cast<DictionaryAttr>(unwrap(cgra_tv_attributes(wrap(op)))))
      if (!isa<DenseElementsAttr, DenseArrayAttr>(named.getValue()))
        add(named.getValue());
    totals.emplace_back(op, total);
  };
  for (Operation *outer = unwrap(root)->getParentOp(); outer; outer = outer->getParentOp())
    addAttributes(outer);
  unwrap(root)->walk([&](Operation *op) {
    llvm::for_each(op->getOperandTypes(), add);
    llvm::for_each(op->getResultTypes(), add);
    for (Region &region : op->getRegions())
      for (Block &block : region)
        llvm::for_each(block.getArgumentTypes(), add);
    addAttributes(op);
  });
  for (auto [op, reached] : totals)
    if (reached > std::max(least, factor * expansion.stored))
      return wrap(op);
  return {nullptr};
}
}
