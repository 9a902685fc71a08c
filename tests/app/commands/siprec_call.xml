<?xml version="1.0" encoding="UTF-8"?>
<!-- A SIPREC call for SIPp. It plays caller.ulaw, from the working folder, to the first stream, for -d milliseconds. -->
<scenario name="SIPREC call">
  <send retrans="500"><![CDATA[
INVITE sip:recorder@[remote_ip]:[remote_port] SIP/2.0
Via: SIP/2.0/[transport] [local_ip]:[local_port];branch=[branch]
From: <sip:src@[local_ip]>;tag=[pid]-[call_number]
To: <sip:recorder@[remote_ip]>
Call-ID: [call_id]
CSeq: 1 INVITE
Contact: <sip:src@[local_ip]:[local_port]>;+sip.src
Max-Forwards: 70
Require: siprec
Content-Type: multipart/mixed;boundary=part
Content-Length: [len]

--part
Content-Type: application/sdp

v=0
o=src 1 1 IN IP4 [local_ip]
s=-
c=IN IP4 [media_ip]
t=0 0
m=audio [rtpstream_audio_port] RTP/AVP 0
a=sendonly
a=label:1
m=audio 9 RTP/AVP 0
a=sendonly
a=label:2

--part
Content-Type: application/rs-metadata+xml
Content-Disposition: recording-session

<recording xmlns="urn:ietf:params:xml:ns:recording:1">
<datamode>complete</datamode>
<participant participant_id="a"><nameID aor="tel:+15550100"/></participant>
<participant participant_id="b"><nameID aor="urn:service:sos"/></participant>
<stream stream_id="x"><label>1</label></stream>
<stream stream_id="y"><label>2</label></stream>
<participantstreamassoc participant_id="a"><send>x</send><recv>y</recv></participantstreamassoc>
<participantstreamassoc participant_id="b"><send>y</send><recv>x</recv></participantstreamassoc>
</recording>
--part--
]]></send>
  <recv response="200"/>
  <send><![CDATA[
ACK sip:recorder@[remote_ip]:[remote_port] SIP/2.0
Via: SIP/2.0/[transport] [local_ip]:[local_port];branch=[branch]
[last_From:]
[last_To:]
Call-ID: [call_id]
CSeq: 1 ACK
Content-Length: 0
]]></send>
  <nop><action><exec rtp_stream="caller.ulaw,1,0"/></action></nop>
  <pause/>
  <send retrans="500"><![CDATA[
BYE sip:recorder@[remote_ip]:[remote_port] SIP/2.0
Via: SIP/2.0/[transport] [local_ip]:[local_port];branch=[branch]
[last_From:]
[last_To:]
Call-ID: [call_id]
CSeq: 2 BYE
Content-Length: 0
]]></send>
  <recv response="200"/>
</scenario>
