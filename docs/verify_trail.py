"""Verifies the hash chain of a Tulip trail. Usage: python3 verify_trail.py audit.jsonl"""

import hashlib
import json
import sys


def verify(path: str) -> int:
    """Returns the number of records, or exits naming the first bad one."""
    count, prev = 0, "0" * 64
    with open(path, "rb") as lines:
        for line in lines:
            if not (line := line.removeprefix(b"\xef\xbb\xbf").rstrip()):
                continue
            count += 1
            hashed, _, stated = line.rpartition(b',"hash":"')
            digest = hashlib.sha256(hashed).hexdigest()
            record = json.loads(line) if stated == f'{digest}"}}'.encode() else {}
            if (record.get("seq"), record.get("prev")) != (count, prev):
                sys.exit(f"broken at record {count}")
            prev = digest
    return count or sys.exit("the trail is empty")


if __name__ == "__main__":
    print(f"{verify(sys.argv[1])} records verify")
