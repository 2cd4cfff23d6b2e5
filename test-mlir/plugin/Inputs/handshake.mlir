// Meanings for the ops of Dynamatic that one of the shared reports has. Each channel carries one token.
module attributes {
  tv.types = {"!handshake.channel<$T>" = "$T", "!handshake.control<>" = "i1"},
  tv.ops = {
    handshake.func = "func.func", handshake.end = "func.return",
    handshake.extsi = "arith.extsi", handshake.extui = "arith.extui", handshake.subi = "arith.subi"
  }
} {
}
