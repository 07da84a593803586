# These give the same result for the same input. The checker flags them for
# their caches, pools and sorted walks over maps. Workflows print only to strings.
decls:
  (*encoding/json.Decoder).Decode: false
  (*encoding/json.Encoder).Encode: false
  encoding/json.Unmarshal: false
  fmt.Fprintf: false
